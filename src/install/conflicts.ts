/** Gathers everything of the user's that stands in a change's way, so that one refusal names it all. */
import { KitbagError } from "../core/errors.ts";
import { indented } from "../core/text.ts";
import { describeEdits, type Edit } from "./plan.ts";

export class Conflicts {
  private readonly edited: string[] = [];
  private readonly notOwned: string[] = [];
  private readonly differences: string[] = [];

  addEdited(key: string, edits: readonly Edit[]): void {
    for (const line of describeEdits(key, edits)) this.edited.push(line);
  }

  /** `differences` from the package help where the folder may be a copy of it that came with a clone. */
  addNotOwned(key: string, differences: readonly Edit[]): void {
    this.notOwned.push(key);
    for (const line of describeEdits(key, differences)) this.differences.push(line);
  }

  /** `isAdding` says that another name is among the user's choices. */
  refuseAny(isAdding: boolean): void {
    const { edited, notOwned, differences } = this;
    if (edited.length > 0) {
      const lines = [...edited, ...notOwned.map((key) => `${key} (not written by kitbag)`)];
      throw new KitbagError(
        "LOCAL_EDITS",
        `your local edits would be lost, so nothing was changed${indented(lines)}`,
      );
    }
    if (notOwned.length === 0) return;
    const subject = notOwned.length === 1 ? `${notOwned[0]} holds` : "these folders hold";
    const details = [...(notOwned.length === 1 ? [] : notOwned), ...differences];
    throw new KitbagError(
      "NOT_OWNED",
      `${subject} files that kitbag did not write, so nothing was changed${details.length > 0 ? indented(details) : ""}`,
      isAdding ? undefined : "move the folder away, or pass `--force` to move it to a backup",
    );
  }
}
