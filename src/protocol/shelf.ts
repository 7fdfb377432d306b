/** What the shelf's routes take and give. People read "exemplar" where the wire says "vos". */
import * as z from "zod";
import { SHELF } from "../core/limits.ts";
import { oneLine, Time, text } from "./wire.ts";

export const Id = text(64);
const FolderId = z.string().nullable().describe("A folder's id");

export const Folder = z.object({
  id: z.string(),
  name: z.string(),
  slug: z.string().describe("Unique among all of the owner's folders. A rename leaves it"),
  description: z.string(),
  parentId: FolderId,
  position: z.number().describe("Among its siblings, from 0"),
  counts: z.object({ subfolders: z.number(), recipes: z.number(), assets: z.number(), voses: z.number() }),
});
export const SharedFolder = Folder.extend({ owner: z.string() });

export const Share = z.object({ folderId: z.string(), team: z.string() });

export const NewFolder = z.object({
  name: oneLine(120),
  slug: z
    .string()
    .max(64)
    .regex(/^[a-z0-9]+(-[a-z0-9]+)*$/, "must be a-z, 0-9 and single hyphens")
    .optional(),
  description: text(2000).nullish(),
  parentId: Id.nullish(),
});
export const FolderChange = NewFolder.partial().extend({ position: z.number().int().min(0).optional() });

export const Category = z.enum(["recipe", "image", "video", "audio", "font", "other"]);
export const Asset = z.object({
  id: z.string(),
  filename: z.string(),
  category: Category,
  contentType: z.string(),
  intent: z.string(),
  size: z.number(),
  sha256: z.string(),
  etag: z.string().describe("For If-Match"),
  revision: z.number(),
  folderId: FolderId,
  fileUrl: z.string(),
  createdAt: Time,
  updatedAt: Time,
});
export const Recipe = Asset.extend({
  name: z.string().describe("From its frontmatter, or else its file's stem"),
  description: z.string(),
  body: z.string().describe("The whole file"),
  warning: z.string().optional().describe("Present if the file is not UTF-8 and was read as Windows-1252"),
});
export const AnyAsset = z.union([Recipe, Asset]);
const InheritedRecipe = Recipe.extend({
  folderId: z.string(),
  folderName: z.string(),
  folderSlug: z.string(),
});
export const AssetChange = z.object({ filename: text(1000).optional(), folderId: Id.nullish() });
export const Revision = z.object({
  revision: z.number(),
  size: z.number(),
  sha256: z.string(),
  fileUrl: z.string(),
  createdAt: Time,
  author: z.string().describe("The user, and the key's name where one was used"),
});

export const UploadDeclaration = z.object({
  filename: text(1000),
  size: z.number().int().min(0),
  contentType: text(200).nullish(),
  folderId: Id.nullish(),
  intent: oneLine(40).default("library"),
});
export const Upload = z.object({ id: z.string(), url: z.string(), filename: z.string(), expiresAt: Time });

export const Vos = z.object({
  id: z.string(),
  title: z.string(),
  folderId: FolderId,
  thumbnailAssetId: z.string().nullable(),
  contentUrls: z.object({ config: z.string(), thumbnail: z.string().nullable() }),
  createdAt: Time,
  updatedAt: Time,
});
export const VosInFull = Vos.extend({ config: z.unknown() });
export const NewVos = z.object({
  title: oneLine(SHELF.titleLength),
  config: z.unknown().optional().describe("Any JSON"),
  thumbnailAssetId: Id.nullish(),
  folderId: Id.nullish(),
});

export const Pull = z.object({
  folder: Folder,
  subfolders: z.array(Folder),
  recipes: z.array(Recipe),
  inheritedRecipes: z.array(InheritedRecipe).describe("The root's first; a deeper one wins"),
  voses: z.array(Vos).describe("The newest first"),
  assets: z.array(Asset),
});

export type Folder = z.infer<typeof Folder>;
export type SharedFolder = z.infer<typeof SharedFolder>;
export type Share = z.infer<typeof Share>;
export type NewFolder = z.infer<typeof NewFolder>;
export type FolderChange = z.infer<typeof FolderChange>;
export type Category = z.infer<typeof Category>;
export type Asset = z.infer<typeof Asset>;
export type Recipe = z.infer<typeof Recipe>;
export type AssetChange = z.infer<typeof AssetChange>;
export type Revision = z.infer<typeof Revision>;
export type UploadDeclaration = z.infer<typeof UploadDeclaration>;
export type Upload = z.infer<typeof Upload>;
export type Vos = z.infer<typeof Vos>;
export type VosInFull = z.infer<typeof VosInFull>;
export type NewVos = z.infer<typeof NewVos>;
export type Pull = z.infer<typeof Pull>;
