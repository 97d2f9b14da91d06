import type { Cell } from '../../../model/types.ts';
import { UNCHANGED } from '../../../model/unchanged.ts';
import type { EventField, EventSchema } from '../events/events.ts';

/** A row's values as text. `undefined` stands for a large value that did not change, which the log leaves out. */
export type Tuple = (Cell | undefined)[];

export interface RowChange {
  action: 'insert' | 'update' | 'delete' | 'truncate';
  before?: Tuple;
  after?: Tuple;
}

export interface LayoutColumn {
  name: string;
  field: EventField;
  /** Its place in a tuple. */
  at: number;
}

/** A layout holds the columns that a table had at one time, and turns the log's tuples into JSON objects of text. */
export class Layout {
  readonly shape: EventSchema;
  /** Gives the values the form that a table source would give them. It changes the tuples in place. */
  readonly convert: (tuples: Tuple[]) => Promise<void>;
  /** `label` is the JSON that comes before a column's value. */
  private readonly columns: { at: number; label: string }[];

  constructor(columns: LayoutColumn[], convert: Layout['convert']) {
    this.columns = columns.map(({ name, at }, index) => ({ at, label: `${index ? ',' : ''}${JSON.stringify(name)}:` }));
    this.shape = new Map(columns.map(({ name, field }) => [name, field]));
    this.convert = convert;
  }

  /**
   * Writes a tuple as a JSON object. A large value that the log left out is taken from the old tuple, if that has it.
   */
  document(tuple: Tuple, old?: Tuple): string {
    let members = '';
    for (const { at, label } of this.columns) {
      members += label + JSON.stringify(tuple[at] === undefined ? (old?.[at] ?? UNCHANGED) : tuple[at]);
    }
    return `{${members}}`;
  }
}
