/**
 * Typed queries that run on both SQLite and PostgreSQL. kysely builds the SQL. Connections and transactions are in
 * `sqlite.ts` and `postgres.ts`, because kysely's own drivers neither cache statements nor retry a transaction.
 */
import {
  type DatabaseConnection,
  DummyDriver,
  type Expression,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type QueryResult,
  type SelectQueryBuilder,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from "kysely";
import { oneLine } from "../../core/text.ts";
import type { Tables } from "./tables.ts";

export interface DbReader
  extends Pick<Kysely<Tables>, "selectFrom" | "withRecursive" | "fn" | "getExecutor"> {
  readonly connection: SqlConnection;
  readonly dialect: "sqlite" | "postgres";
}

export interface Database extends DbReader {
  /**
   * Runs `work` in a transaction, which is on the disk when this returns. After a deadlock, `work` is rolled back and
   * run again. Called on a transaction, this runs `work` as part of that transaction.
   */
  write<T>(work: (tx: DbTransaction) => Promise<T>): Promise<T>;
}

/** Only a transaction can change rows. */
export type DbTransaction = Database & Pick<Kysely<Tables>, "insertInto" | "updateTable" | "deleteFrom">;

export interface OpenDatabase extends Database {
  /** Reads the database as it was at one moment, while others go on writing. */
  snapshot<T>(work: (db: DbReader) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** What each database's driver provides. */
export interface SqlConnection {
  query<Row>(text: string, values: readonly unknown[]): Promise<QueryResult<Row>>;
  /** The first row of a query that only reads. */
  first<Row>(text: string, values: readonly unknown[]): Promise<Row | undefined>;
}

const DIALECTS = {
  sqlite: [SqliteAdapter, SqliteQueryCompiler, SqliteIntrospector],
  postgres: [PostgresAdapter, PostgresQueryCompiler, PostgresIntrospector],
} as const;

/** Builds queries that run on `connection`, inside whatever transaction is open there. */
export function queriesOn(dialect: DbReader["dialect"], connection: SqlConnection): DbTransaction {
  const [Adapter, Compiler, Introspector] = DIALECTS[dialect];
  const acquireConnection = async (): Promise<DatabaseConnection> => ({
    executeQuery: (query) => connection.query(query.sql, query.parameters),
    streamQuery() {
      throw new Error("the registry reads in pages, and does not stream queries");
    },
  });
  const builder = new Kysely<Tables>({
    dialect: {
      createAdapter: () => new Adapter(),
      createQueryCompiler: () => new Compiler(),
      createIntrospector: (db) => new Introspector(db),
      createDriver: () => Object.assign(new DummyDriver(), { acquireConnection }),
    },
  });
  const write: Database["write"] = (work) => work(tx);
  const tx: DbTransaction = Object.assign(builder, { dialect, connection, write });
  return tx;
}

/** A list is sent as JSON. Other types are refused here, because libsql aborts the process when it is given a boolean. */
export function toSqlValue(value: unknown): string | number | null {
  if (typeof value === "string" || typeof value === "number" || value === null) return value;
  if (Array.isArray(value)) return JSON.stringify(value);
  throw new TypeError(`a query cannot take a value of the type ${typeof value}`);
}

/** The right side of an `in`. The list is one parameter, so lists of all lengths share a prepared statement. */
export const listOf = <Item>(
  { dialect }: DbReader,
  items: readonly Item[] | Expression<readonly Item[]>,
  type: "text" | "bigint" = "text",
): Expression<Item> =>
  dialect === "sqlite"
    ? sql`(SELECT value FROM json_each(${items}))`
    : sql`(SELECT value::${sql.raw(type)} FROM json_array_elements_text(${items}::json) AS value)`;

export const hasRows = async <From extends keyof Tables, Row>(query: SelectQueryBuilder<Tables, From, Row>) =>
  (await query.limit(1).execute()).length > 0;

/** Waits for every other transaction that has called this. SQLite has only one writer anyway. */
export async function lockDatabase(tx: DbTransaction): Promise<void> {
  if (tx.dialect === "postgres") await sql`SELECT pg_advisory_xact_lock(1802073186)`.execute(tx);
}

export const timeOf = (ms: number): string => new Date(ms).toISOString();

/** Text from outside, as one short line. PostgreSQL cannot store a NUL. */
export const storableLine = (text: string, longest: number): string =>
  oneLine(text.replaceAll("\0", "")).slice(0, longest);
