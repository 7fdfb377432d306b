/** Queries for the busiest routes. Building a query takes longer than SQLite needs to run it, so these are built once. */
import { type Compilable, type CompiledQuery, type Expression, sql } from "kysely";
import { remember } from "../../core/values.ts";
import type { DbReader } from "./db.ts";

/** Makes a query parameter, whose value is taken from the input each time that the query runs. */
export interface QueryParameter<Input> {
  <Key extends keyof Input>(key: Key): Expression<Input[Key]>;
  <Value>(pick: (input: Input) => Value): Expression<Value>;
}

/** Stands in a compiled query's list of parameters until the query runs. */
class Placeholder<Input> {
  constructor(readonly pick: (input: Input) => unknown) {}
}

/**
 * `build` is called once for each dialect and `shape`. The shape is what changes the SQL itself, such as a sort order,
 * and must have few possible values. Everything else is input:
 *
 *     const userByName = precompiled((db, param: QueryParameter<{ name: string }>) =>
 *       db.selectFrom("users").selectAll().where("name", "=", param("name")));
 *     await userByName.first(db, { name: "ann" });
 */
export function precompiled<Input, Row, Shape = void>(
  build: (db: DbReader, param: QueryParameter<Input>, shape: Shape) => Compilable<Row>,
) {
  const queries = new Map<string, CompiledQuery>();
  const param: QueryParameter<Input> = (from: keyof Input | ((input: Input) => unknown)) =>
    sql
      .val(new Placeholder(typeof from === "function" ? from : (input: Input) => input[from]))
      .$castTo<never>();
  const fill = (db: DbReader, input: Input, shape: Shape): [string, unknown[]] => {
    const key = db.dialect + JSON.stringify(shape);
    const { sql: text, parameters } = remember(queries, key, () => build(db, param, shape).compile());
    return [text, parameters.map((value) => (value instanceof Placeholder ? value.pick(input) : value))];
  };
  const waiting = new WeakMap<DbReader, Map<string, Promise<Row | undefined>>>();
  return {
    /**
     * Callers who ask the same in one turn of the event loop share one query, and its row. The query starts only after
     * they have all asked, so each gets an answer as fresh as one of their own.
     */
    firstTogether(db: DbReader, input: Input, shape: Shape): Promise<Row | undefined> {
      const asked = remember(waiting, db, () => new Map<string, Promise<Row | undefined>>());
      const key = JSON.stringify([input, shape]);
      return remember(asked, key, async () => {
        await new Promise(setImmediate);
        asked.delete(key);
        return db.connection.first<Row>(...fill(db, input, shape));
      });
    },
    all: async (db: DbReader, input: Input, shape: Shape): Promise<Row[]> =>
      (await db.connection.query<Row>(...fill(db, input, shape))).rows,
    first: (db: DbReader, input: Input, shape: Shape): Promise<Row | undefined> =>
      db.connection.first(...fill(db, input, shape)),
  };
}
