/**
 * Reads the messages of PostgreSQL's built-in `pgoutput` plugin. The parser of `pg-logical-replication` is not used,
 * because it drops a U+FEFF at the start of a value.
 */
import type { RowChange, Tuple } from '../log/layout.ts';
import type { Transaction as LogTransaction } from '../log/position.ts';

/** A column as a relation message describes it. */
export interface Attribute {
  name: string;
  typeId: number;
  modifier: number;
}

/** A relation message describes a table as it was when the changes that follow it were made. */
export interface Relation {
  id: number;
  /** As `schema.name`, without quotes. */
  name: string;
  attributes: Attribute[];
  /** Whether its replica identity is FULL, so that updates and deletes hold the whole old row. */
  isFull: boolean;
  /** The columns by which updates and deletes name their row. */
  identity: string[];
}

/** Its `commit` is the place of its commit record. */
export interface Transaction extends LogTransaction {
  xid: number;
}

export type LogMessage =
  | { kind: 'begin'; transaction: Transaction }
  | { kind: 'commit'; end: bigint }
  | { kind: 'relation'; relation: Relation }
  | { kind: 'change'; relationIds: number[]; change: RowChange }
  | { kind: 'other' };

const MICROS_TO_2000 = 946_684_800_000_000n;

class Bytes {
  private readonly buffer: Buffer;
  private at = 0;

  constructor(buffer: Buffer) {
    this.buffer = buffer;
  }

  /** Moves past `length` bytes, and returns the offset of the first. */
  skip(length: number): number {
    this.at += length;
    return this.at - length;
  }

  letter(): string {
    return String.fromCharCode(this.buffer[this.skip(1)] ?? 0);
  }

  int(length: 1 | 2 | 4): number {
    return this.buffer.readIntBE(this.skip(length), length);
  }

  unsigned(): number {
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
  const id = bytes.unsigned();
  const name = `${bytes.name()}.${bytes.name()}`;
  const isFull = bytes.letter() === 'f';
  const identity: string[] = [];
  const attributes = Array.from({ length: bytes.int(2) }, () => {
    const isInIdentity = bytes.int(1) & 1;
    const attribute = { name: bytes.name(), typeId: bytes.unsigned(), modifier: bytes.int(4) };
    if (isInIdentity) identity.push(attribute.name);
    return attribute;
  });
  return { kind: 'relation', relation: { id, name, attributes, isFull, identity } };
}

/** An update has an old tuple only if the replica identity is FULL, or if the identity's columns changed or are large. */
function change(bytes: Bytes, action: RowChange['action']): LogMessage {
  const relationIds = [bytes.unsigned()];
  const before = bytes.letter() === 'N' ? undefined : tuple(bytes);
  const after = !before || bytes.letter() === 'N' ? tuple(bytes) : undefined;
  return { kind: 'change', relationIds, change: { action, before, after } };
}

/** Reads one message of version 1 of PostgreSQL's logical replication protocol. */
export function parseMessage(buffer: Buffer): LogMessage {
  const bytes = new Bytes(buffer);
  switch (bytes.letter()) {
    case 'B':
      return {
        kind: 'begin',
        transaction: { commit: bytes.long(), micros: bytes.long() + MICROS_TO_2000, xid: bytes.unsigned() },
      };
    case 'C':
      bytes.skip(9);
      return { kind: 'commit', end: bytes.long() };
    case 'R':
      return relation(bytes);
    case 'I':
      return change(bytes, 'insert');
    case 'U':
      return change(bytes, 'update');
    case 'D':
      return change(bytes, 'delete');
    case 'T': {
      const count = bytes.int(4);
      bytes.skip(1);
      const relationIds = Array.from({ length: count }, () => bytes.unsigned());
      return { kind: 'change', relationIds, change: { action: 'truncate' } };
    }
    default:
      return { kind: 'other' };
  }
}
