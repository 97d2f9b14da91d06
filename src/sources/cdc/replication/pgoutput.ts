import type { Cell } from '../../../model/types.ts';

/** A column as a relation message describes it. */
export interface Attribute {
  name: string;
  typeId: number;
  modifier: number;
}

/** `undefined` is a large value that did not change, and was left out. */
export type Tuple = (Cell | undefined)[];

export type LogMessage =
  | { kind: 'begin'; commit: bigint; micros: bigint }
  | { kind: 'commit'; end: bigint }
  | { kind: 'relation'; relation: number; attributes: Attribute[] }
  | { kind: 'change'; relation: number; before?: Tuple; after?: Tuple }
  | { kind: 'truncate'; relations: number[] }
  | { kind: 'other' };

const MICROS_TO_2000 = 946_684_800_000_000n;

class Bytes {
  private readonly buffer: Buffer;
  private at = 0;

  constructor(buffer: Buffer) {
    this.buffer = buffer;
  }

  /** Moves on, and gives the place where it was. */
  skip(length: number): number {
    this.at += length;
    return this.at - length;
  }

  letter(): string {
    return String.fromCharCode(this.buffer[this.skip(1)] ?? 0);
  }

  int(length: 2 | 4): number {
    return this.buffer.readIntBE(this.skip(length), length);
  }

  oid(): number {
    return this.int(4) >>> 0;
  }

  long(): bigint {
    return this.buffer.readBigInt64BE(this.skip(8));
  }

  text(length: number): string {
    return this.buffer.toString('utf8', this.skip(length), this.at);
  }

  name(): string {
    return this.text(this.buffer.indexOf(0, this.at) + 1 - this.at).slice(0, -1);
  }
}

function tuple(bytes: Bytes): Tuple {
  const values: Tuple = [];
  for (let left = bytes.int(2); left > 0; left--) {
    const kind = bytes.letter();
    values.push(kind === 't' ? bytes.text(bytes.int(4)) : kind === 'n' ? null : undefined);
  }
  return values;
}

function relation(bytes: Bytes): LogMessage {
  const id = bytes.oid();
  const [_schema, _name, _identity] = [bytes.name(), bytes.name(), bytes.letter()];
  const attributes = Array.from({ length: bytes.int(2) }, () => {
    bytes.skip(1);
    return { name: bytes.name(), typeId: bytes.oid(), modifier: bytes.int(4) };
  });
  return { kind: 'relation', relation: id, attributes };
}

/** An insert has a new tuple and a delete an old one; an update has the old one only where the identity needs it. */
function change(bytes: Bytes): LogMessage {
  const id = bytes.oid();
  if (bytes.letter() === 'N') return { kind: 'change', relation: id, after: tuple(bytes) };
  const before = tuple(bytes);
  return { kind: 'change', relation: id, before, after: bytes.letter() === 'N' ? tuple(bytes) : undefined };
}

/** Reads one message of version 1 of PostgreSQL's logical replication protocol. */
export function parseMessage(buffer: Buffer): LogMessage {
  const bytes = new Bytes(buffer);
  switch (bytes.letter()) {
    case 'B':
      return { kind: 'begin', commit: bytes.long(), micros: bytes.long() + MICROS_TO_2000 };
    case 'C':
      bytes.skip(9);
      return { kind: 'commit', end: bytes.long() };
    case 'R':
      return relation(bytes);
    case 'I':
    case 'U':
    case 'D':
      return change(bytes);
    case 'T': {
      const count = bytes.int(4);
      bytes.skip(1);
      return { kind: 'truncate', relations: Array.from({ length: count }, () => bytes.oid()) };
    }
    default:
      return { kind: 'other' };
  }
}
