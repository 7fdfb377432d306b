/** Builds archives entry by entry, so that a test can make ones that no tool would. */
import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { Header } from "tar";

const asEntry = (value) => (typeof value === "string" || Buffer.isBuffer(value) ? { content: value } : value);
const entriesOf = (files) => Object.entries(files).map(([path, value]) => [path, asEntry(value)]);
const bytesOf = (value) => Buffer.from(value.link ?? value.content);

export function zip(files) {
  const entries = entriesOf(files).map(([path, value]) => {
    const mode = value.link ? 0o120777 : 0o100000 | (value.mode ?? 0o644);
    return [path, [bytesOf(value), { os: 3, attrs: mode << 16 }]];
  });
  return Buffer.from(zipSync(Object.fromEntries(entries)));
}

/** A value's `size` overrides the size that its header declares. */
export function tar(files) {
  const blocks = entriesOf(files).flatMap(([path, value]) => {
    const body = value.link || value.hardLink ? Buffer.alloc(0) : bytesOf(value);
    const type = value.link ? "SymbolicLink" : value.hardLink ? "Link" : "File";
    const linkpath = value.link ?? value.hardLink;
    const header = new Header({
      path,
      type,
      linkpath,
      size: value.size ?? body.length,
      mode: value.mode ?? 0o644,
    });
    header.encode();
    return [header.block, body, Buffer.alloc(-body.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const tarGz = (files) => gzipSync(tar(files));
