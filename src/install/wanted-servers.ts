/** The MCP servers that a manifest and its packages come to, each name once. */
import { KitbagError } from "../core/errors.ts";
import { labelOf, type PackageId } from "../core/kinds.ts";
import { describeServer, type Server, serverDigest, usesFolder } from "../core/mcp-server.ts";
import { compareText, indented } from "../core/text.ts";
import type { Graph } from "../resolve/graph.ts";

export interface WantedServer {
  readonly name: string;
  readonly server: Server;
  readonly digest: string;
  /** The manifest describes it, in place of any package's server of that name. */
  readonly own: boolean;
  /** The first is the one whose description counts. The manifest's own goes by `mcp:<name>`. */
  readonly owners: readonly [PackageId, ...PackageId[]];
  readonly clients: readonly string[];
  /** Another package means something else by this name. */
  readonly clash?: KitbagError;
}

export function wantedServers(graph: Graph): WantedServer[] {
  const { manifest, lock } = graph;
  const servers = new Map<string, WantedServer>();
  for (const [name, { server, clients = manifest.clients ?? [] }] of manifest.servers)
    servers.set(name, {
      name,
      server,
      clients,
      digest: serverDigest(server),
      own: true,
      owners: [`mcp:${name}`],
    });

  const bringers = [...lock].filter(([id, locked]) => locked.servers && graph.has(id));
  for (const [id, locked] of bringers.sort(([a], [b]) => compareText(a, b))) {
    for (const [name, server] of Object.entries(locked.servers ?? {})) {
      const digest = serverDigest(server);
      const first = servers.get(name);
      const clients = [...new Set([...(first?.clients ?? []), ...graph.clientsOf(id)])].sort();
      if (!first) servers.set(name, { name, server, digest, clients, own: false, owners: [id] });
      else {
        const agrees = first.own || (first.digest === digest && !usesFolder(server, "PACKAGE_ROOT"));
        const clash = agrees ? first.clash : clashOf(first, id, server);
        servers.set(name, { ...first, clients, clash, owners: [...first.owners, id] });
      }
    }
  }
  return [...servers.values()].sort((a, b) => compareText(a.name, b.name));
}

const clashOf = ({ name, owners, server }: WantedServer, other: PackageId, its: Server): KitbagError =>
  new KitbagError(
    "NAME_CONFLICT",
    `two packages bring different MCP servers named "${name}"${indented([
      `${labelOf(owners[0])}: ${describeServer(server)}`,
      `${labelOf(other)}: ${describeServer(its)}`,
    ])}`,
    `describe the one that you want with \`kitbag mcp add ${name}\`, which takes the place of both`,
  );
