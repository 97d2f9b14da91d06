import { required } from '../../../model/errors.ts';
import { sameColumn } from '../../../model/headers.ts';
import type { TableSettings } from '../../../model/settings.ts';
import type { Layout } from './layout.ts';
import { type LogPosition, lsnNumber, type Resync } from './position.ts';

/** This is what the history knows about a table that is to be followed. */
export interface TableToFollow<P extends LogPosition = LogPosition> {
  name: string;
  /** The source's name for it, as the user wrote it. */
  written: string;
  settings: TableSettings;
  /** The columns that its history has. */
  columns: string[];
  position?: P;
  resyncs: Resync[];
  /** Whether a load has been undone since the position was stored or, without a position, whether all have been. */
  hasNewUndo: boolean;
}

/** This describes the source's table as it was when it was last checked. */
export interface CheckedTable {
  /** The name has its schema or database. */
  name: string;
  /** The key of its history. */
  key: string[];
  /** Whether an index ensures that no two rows have one key once a transaction has committed. */
  hasUniqueKey: boolean;
}

/** Keeps the state of one followed table: how far it has read the log, and whether it needs a new extract. */
export abstract class FollowedTable<P extends LogPosition = LogPosition, C extends CheckedTable = CheckedTable> {
  readonly wanted: TableToFollow<P>;
  /** A table that has no position starts from an extract. */
  position?: P;
  protected lastChecked?: C;
  private readonly notice: (message: string) => void;
  /** A re-sync waits until the log is read this far, so that the changes before it keep their own versions. */
  private resyncAfter = 0n;

  constructor(wanted: TableToFollow<P>, notice: (message: string) => void) {
    this.wanted = wanted;
    this.position = wanted.position;
    this.notice = notice;
  }

  /** Makes sure that the table can be followed, and asks for an extract if the log has missed anything. */
  abstract check(): Promise<void>;
  /** The sequence of the first change of a transaction that commits at this place. */
  abstract sequenceAt(lsn: bigint): bigint;
  /** The place of a change's transaction, as the source's own tools write it. */
  abstract commitOf(sequence: bigint): string;
  protected abstract logEnd(): Promise<bigint>;

  get checked(): C {
    return required(this.lastChecked, 'a checked table');
  }

  get lsn(): bigint | undefined {
    return this.position && lsnNumber(this.position.lsn);
  }

  get needsExtract(): boolean {
    const { position } = this;
    return !position || (Boolean(position.resyncReason) && lsnNumber(position.lsn) >= this.resyncAfter);
  }

  /** Forgets the position, because the log that follows it cannot be read. */
  startAgain(reason: string): void {
    if (this.position) this.announceExtract(reason);
    this.position = undefined;
  }

  /** Asks for an extract, to be taken once the log has been read to where it ends now. */
  async resync(reason: string): Promise<void> {
    if (!this.position) return;
    if (!this.position.resyncReason) this.announceExtract(reason);
    this.position = { resyncReason: reason, ...this.position };
    this.resyncAfter ||= await this.logEnd();
  }

  announceExtract(reason: string): void {
    this.notice(`${this.wanted.name}: ${reason}. It will re-sync from a new extract.`);
  }

  extracted(position: P): void {
    this.position = position;
    this.resyncAfter = 0n;
  }

  /** Returns the names that the key's columns have in a layout. They differ from the key's own after a rename. */
  keyIn({ shape }: Layout): string[] {
    const { key } = this.checked;
    return [...shape.keys()].filter((name) => key.some((own) => sameColumn(this.wanted.settings, own, name)));
  }
}
