/** PostgreSQL, through a pool that replaces whatever connection breaks. */
import pg from "pg";
import { remember } from "../core/values.ts";
import { errnoOf } from "../host/files.ts";
import { type Database, type Queries, Unavailable, type Value } from "./db.ts";

/** Classes of error that say nothing against the query: connection, sign-in, no such database, deadlock, resources, shutdown, read-only. */
const OUTSIDE = /^(08|28|3D|40|5[3578]|25006)/;
const numbered = new Map<string, string>();

/** `timeoutMs` bounds each query; 0 lets it take as long as it needs. */
export function openPostgres(url: string, timeoutMs: number): Database {
  const pool = new pg.Pool({
    connectionString: url,
    max: 10,
    connectionTimeoutMillis: 10_000,
    query_timeout: timeoutMs,
    keepAlive: true,
    application_name: "kitbag",
    types: {
      getTypeParser: (id) =>
        id === pg.types.builtins.INT8 || id === pg.types.builtins.NUMERIC
          ? Number
          : pg.types.getTypeParser(id),
    },
  });
  // A connection that breaks while idle or between queries is noticed at its next use.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));

  async function transaction<T>(begin: string, work: (db: Queries) => Promise<T>): Promise<T> {
    const client = await pool.connect().catch(rethrow);
    const db = queriesOn(client);
    try {
      await db.run(begin);
      const result = await work(db);
      await db.run("COMMIT");
      client.release();
      return result;
    } catch (error) {
      const isSound =
        !(error instanceof Unavailable) &&
        (await db.run("ROLLBACK").then(
          () => true,
          () => false,
        ));
      client.release(!isSound);
      throw error;
    }
  }
  return {
    ...queriesOn(pool),
    // A server that hangs in a transaction must not hold its locks for good.
    write: (work) => transaction(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${timeoutMs}`, work),
    snapshot: (work) => transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", work),
    close: () => pool.end(),
  };
}

function rethrow(error: unknown): never {
  const isOurs = error instanceof pg.DatabaseError && !OUTSIDE.test(errnoOf(error) ?? "");
  throw isOurs ? error : new Unavailable("database", error);
}

function queriesOn(client: pg.Pool | pg.PoolClient): Queries {
  const query = (sql: string, values: Value[]): Promise<pg.QueryResult> => {
    const text = remember(numbered, sql, () =>
      sql.split("?").reduce((all, part, at) => `${all}$${at}${part}`),
    );
    return client.query(text, values).catch(rethrow);
  };
  return {
    dialect: "postgres",
    all: async (sql, ...values) => (await query(sql, values)).rows,
    get: async (sql, ...values) => (await query(sql, values)).rows[0],
    run: async (sql, ...values) => (await query(sql, values)).rowCount ?? 0,
  };
}
