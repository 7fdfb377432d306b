/** Gives the CommonJS YAML parser named exports in a chunk that loads on demand. */
export { parseDocument } from "yaml";
