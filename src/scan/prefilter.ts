/**
 * Finds many short literals in one pass over a file's bytes, without regard to ASCII case. Every second window
 * of four bytes is looked up in a small table, and only a hit there is compared with the literals themselves.
 * So each literal is entered by two neighbouring windows, from the part of it that prose is least likely to have.
 */
import { remember } from "../core/values.ts";

const SHIFT = 16;
const MIX = 0x9e3779b1 | 0;
/** Setting this bit lowers an ASCII letter. Other bytes change too, but alike in the literals and in the text. */
const FOLD = 0x20;
const [FOLDS, LOW_BITS] = [0x20202020, 0x7f7f7f7f];
const COMMONEST = " etaoinsrhlducmfpygwb";

interface Literal<T> {
  readonly bytes: Buffer;
  /** Where its first window starts. */
  readonly offset: number;
  readonly value: T;
}

const slotOf = (window: number): number => Math.imul((window | FOLDS) & LOW_BITS, MIX) >>> SHIFT;

export class Prefilter<T> {
  /** 1 for a literal's first window, and 2 for its second. */
  private readonly slots = new Uint8Array(1 << (32 - SHIFT));
  private readonly bySlot = new Map<number, Literal<T>[]>();

  /** Each literal has at least four bytes. */
  constructor(literals: readonly (readonly [literal: string, value: T])[]) {
    const weights = new Uint8Array(256);
    for (const [rank, char] of [...COMMONEST].entries())
      weights[char.charCodeAt(0)] = COMMONEST.length - rank;
    const mark = (window: number, bit: number): void => {
      this.slots[slotOf(window)] = (this.slots[slotOf(window)] as number) | bit;
    };
    for (const [literal, value] of literals) {
      const bytes = Buffer.from(literal);
      let [offset, least] = [0, Number.POSITIVE_INFINITY];
      for (let at = 0; at + 5 <= bytes.length; at++) {
        let weight = 0;
        for (let next = at; next < at + 5; next++)
          weight += weights[(bytes[next] as number) | FOLD] as number;
        if (weight < least) [offset, least] = [at, weight];
      }
      const first = bytes.readInt32LE(offset);
      mark(first, 1);
      remember(this.bySlot, slotOf(first), () => []).push({ bytes, offset, value });
      if (bytes.length > 4) mark(bytes.readInt32LE(offset + 1), 2);
      else for (let any = 0x20; any < 0x80; any++) mark((first >>> 8) | (any << 24), 2);
    }
  }

  /** Calls `onHit` with the offset of each literal, in the order of their windows. */
  search(bytes: Uint8Array, onHit: (at: number, value: T) => void): void {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const last = bytes.length - 4;
    const confirm = (at: number): void => {
      const slot = slotOf(view.getInt32(at, true));
      if (((this.slots[slot] as number) & 1) === 0) return;
      for (const { bytes: literal, offset, value } of this.bySlot.get(slot) as Literal<T>[]) {
        const start = at - offset;
        if (start < 0 || start + literal.length > bytes.length) continue;
        let same = 0;
        while (
          same < literal.length &&
          ((bytes[start + same] as number) | FOLD) === ((literal[same] as number) | FOLD)
        )
          same++;
        if (same === literal.length) onHit(start, value);
      }
    };
    for (
      let at = nextMarked(view, this.slots, 0, last);
      at <= last;
      at = nextMarked(view, this.slots, at + 2, last)
    ) {
      if (at > 0) confirm(at - 1);
      confirm(at);
    }
    if (last > 0 && last % 2 === 1) confirm(last);
  }
}

/** The hot loop, with `slotOf` written out, since the bundle turns its constants into variables. */
function nextMarked(view: DataView, slots: Uint8Array, from: number, last: number): number {
  let at = from;
  while (
    at <= last &&
    slots[Math.imul((view.getInt32(at, true) | 0x20202020) & 0x7f7f7f7f, 0x9e3779b1 | 0) >>> 16] === 0
  )
    at += 2;
  return at;
}
