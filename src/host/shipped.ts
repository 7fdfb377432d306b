/** Files that come with kitbag. */
import { join } from "node:path";

/** The bundles are in dist/, one level below the package's top. */
export const shipped = (...path: string[]): string => join(__dirname, "..", ...path);
