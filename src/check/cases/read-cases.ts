/** Finds and reads all the cases in a package's `evals/` folder. */

import { readFrontmatter } from "../../core/files/frontmatter.ts";
import { baseOf, isAtOrBelow, joinPath, parentOf } from "../../core/paths.ts";
import type { TreeFile } from "../../core/tree.ts";
import { entryFileIn } from "../../kinds/kinds.ts";
import type { Case } from "./case.ts";
import { CASE_LIMITS, CASES_FOLDER, CaseFault, filesAt, idOfCase, orFault } from "./case.ts";
import { CASE_FILES, readCaseFolder } from "./case-folder.ts";
import { readJsonCases } from "./json-cases.ts";

const JSON_FILES = ["triggers.json", "eval_queries.json", "evals.json"].map((name) =>
  joinPath(CASES_FOLDER, name),
);

/** Every case and every fault. `files` are all of the package's files. */
export function readCases(files: readonly TreeFile[]): { cases: Case[]; faults: CaseFault[] } {
  const inFolder = filesAt(files, CASES_FOLDER);
  const found = JSON_FILES.flatMap((path) => inFolder.filter((file) => file.path === path)).flatMap((file) =>
    orFault(() => readJsonCases(file, files, usualTools(files))),
  );

  const markers = inFolder.filter(
    ({ path }) => CASE_FILES.includes(baseOf(path)) && parentOf(path) !== CASES_FOLDER,
  );
  const folders = [...new Set(markers.map(({ path }) => parentOf(path)))];
  // Other tools keep a prompt.md below evals/ too, and so may a case's own input files.
  const isCase = (folder: string): boolean =>
    ["case.yaml", "graders"].some((name) => filesAt(inFolder, joinPath(folder, name)).length > 0) ||
    parentOf(folder) === CASES_FOLDER;
  if (folders.length > CASE_LIMITS.cases)
    return {
      cases: [],
      faults: [
        new CaseFault(markers[0]?.path ?? "", 1, `there are more than ${CASE_LIMITS.cases} case folders`),
      ],
    };
  for (const folder of folders.filter(isCase)) {
    const read = orFault(() => readCaseFolder(folder, files));
    const isRepeat =
      !(read instanceof CaseFault) &&
      found.some((other) => !(other instanceof CaseFault) && idOfCase(other) === idOfCase(read));
    const file = markers.find(({ path }) => parentOf(path) === folder)?.path ?? folder;
    found.push(isRepeat ? new CaseFault(file, 1, `another case has the name "${read.name}" too`) : read);
  }
  return {
    cases: found.filter((one): one is Case => !(one instanceof CaseFault)),
    faults: found.filter((one) => one instanceof CaseFault),
  };
}

/** A case of evals.json may write files. It gets a shell only where the skill has scripts, or asks for one itself. */
function usualTools(files: readonly TreeFile[]): string[] {
  const entry = entryFileIn(files, "skill");
  const asked = String((entry && readFrontmatter(entry.bytes).fields["allowed-tools"]) ?? "");
  const needsShell =
    /\bBash\b/.test(asked) ||
    files.some(({ path }) => /(^|\/)scripts\//.test(path) && !isAtOrBelow(path, CASES_FOLDER));
  return needsShell ? ["Write", "Edit", "Bash"] : ["Write", "Edit"];
}
