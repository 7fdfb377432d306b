/** The build puts the version from package.json here. */
declare const KITBAG_VERSION: string;

export const VERSION = KITBAG_VERSION;
