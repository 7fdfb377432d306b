/** What scripts and programs may rely on. */
import { CATALOGUE } from "../../src/check/check-package.ts";
import { COMMANDS, COMMON_FLAGS } from "../../src/cli/command-table.ts";
import { FLAGS } from "../../src/cli/flags.ts";
import { ERRORS } from "../../src/core/errors.ts";

const spellingOf = (flag) => (Array.isArray(flag) ? (flag[2] ?? FLAGS[flag[0]][0]) : FLAGS[flag][0]);

/** Each command, under each of its names, with its flags and the words that it takes. */
export function commandsOffered(rows = COMMANDS, parent = "") {
  return Object.assign(
    {},
    ...rows.flatMap((row) =>
      [row.name, ...(row.aliases ?? [])].map((name) => ({
        [parent + name]: [
          ...[...row.flags, ...COMMON_FLAGS].flatMap((flag) => spellingOf(flag).match(/(?<!\S)-[\w-]+/g)),
          ...(row.choices ?? []),
        ].sort(),
        ...commandsOffered(row.commands ?? [], `${parent}${name} `),
      })),
    ),
  );
}

/** The keys of a JSON Schema, as paths. */
function keysIn(schema, api, path, above = []) {
  if (!schema || above.includes(schema)) return [];
  const inner = (one, step = "") => keysIn(one, api, path + step, [...above, schema]);
  if (schema.$ref) return inner(api.components.schemas[schema.$ref.split("/").at(-1)]);
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([key, one]) => [
      `${path}.${key}`,
      ...inner(one, `.${key}`),
    ]),
    ...inner(schema.items, "[]"),
    ...[schema.anyOf, schema.oneOf, schema.allOf].flat().flatMap((one) => inner(one)),
  ];
}

/** Each route, with its parameters, the keys that it takes and those that it gives. */
function routesIn(api) {
  const keysOf = (body, name) => keysIn(body?.content?.["application/json"]?.schema, api, name);
  return Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { parameters = [], requestBody, responses }]) => [
      `${method.toUpperCase()} ${path}`,
      [
        ...parameters.map((one) => `${one.in}.${one.name}`),
        ...keysOf(requestBody, "body"),
        ...Object.entries(responses).flatMap(([status, reply]) =>
          status.startsWith("2") ? [status, ...keysOf(reply, status)] : [],
        ),
      ],
    ]),
  );
}

async function toolsOf(registry) {
  const { bytes } = await registry.call("POST /mcp", {
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: { jsonrpc: "2.0", id: 1, method: "tools/list" },
  });
  const { tools } = JSON.parse(String(bytes).match(/\{.*/)[0]).result;
  return tools.map(({ name, inputSchema }) => [`tool ${name}`, keysIn(inputSchema, {}, "input")]);
}

/** Every name that is public, by what it belongs to. */
export async function namesOffered(registry) {
  return Object.fromEntries([
    ...Object.entries(commandsOffered()).map(([name, flags]) => [`kitbag ${name}`, flags]),
    ["error codes", Object.keys(ERRORS)],
    ["rules", [...CATALOGUE.keys()]],
    ...routesIn((await registry.call("GET /openapi.json")).json),
    ...(await toolsOf(registry)),
  ]);
}
