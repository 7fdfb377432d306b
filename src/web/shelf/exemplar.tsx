/** One exemplar: its thumbnail and its config. */
import { treeFile } from "../../core/tree.ts";
import { NewVos } from "../../protocol/shelf.ts";
import { deleteExemplar, exemplarWith, saveExemplar } from "../../shelf/exemplars.ts";
import { FoldedForm, Input, Select, Submit } from "../forms.tsx";
import { checked, page } from "../page.ts";
import { Time } from "../parts.tsx";
import { Listing } from "../prose.tsx";
import { bytesUrl, Folders, folderUrl, shelfView } from "./frame.tsx";

export const exemplar = page({
  path: "/shelf/exemplars/{id}",
  needs: "person",
  async view(visit) {
    const { registry, readings, caller, params } = visit;
    const row = await exemplarWith(registry.db, caller, params.id ?? "");
    const folders = await Folders.of(visit);
    const config = treeFile("config.json", Buffer.from(JSON.stringify(JSON.parse(row.config), null, 2)));
    const body = (
      <>
        <p class="quiet">
          An exemplar, updated <Time at={row.updated_at} withClock />
        </p>
        {row.thumbnail_id && <img class="picture" src={bytesUrl(row.thumbnail_id)} alt="Its thumbnail" />}
        <section class="file">
          <header>
            <h2>Config</h2>
          </header>
          <Listing
            shown={(await readings.read("listing", undefined, () => [config, 1])) ?? undefined}
            whole={`/api/vos/${row.id}/config`}
          />
        </section>
        <FoldedForm do="change" summary="Rename or move">
          <Input label="Title" name="title" value={row.title} />
          <Select
            label="Folder"
            name="folderId"
            value={row.folder_id ?? ""}
            options={folders.options("Unfiled")}
          />
          <Submit>Save</Submit>
        </FoldedForm>
        <FoldedForm do="delete" summary="Delete" isDangerous>
          <p>It is gone for good. Its thumbnail stays as a file.</p>
          <Submit isDangerous>Delete {row.title}</Submit>
        </FoldedForm>
      </>
    );
    return shelfView(folders, row.folder_id, row.title, body);
  },
  actions: {
    async change({ registry, caller, params }, field) {
      await saveExemplar(
        registry.db,
        caller,
        checked(NewVos, { title: field("title"), folderId: field("folderId") || null }),
        params.id ?? "",
      );
      return { done: "saved" };
    },
    delete: async ({ registry, caller, params }) => ({
      to: folderUrl((await deleteExemplar(registry.db, caller, params.id ?? "")).folder_id),
      done: "deleted",
    }),
  },
});
