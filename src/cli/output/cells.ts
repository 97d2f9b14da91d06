import type { Cell } from '../../model/types.ts';
import { escaped } from './escape.ts';
import type { Style } from './streams.ts';

/** A value as it is displayed in a table. */
export interface Shown {
  text: string;
  style?: Style;
}

/** As in CSV, a null is blank, and text that would look blank is quoted. */
export function shown(cell: Cell, isMarked: boolean): Shown {
  const text = cell === null ? '' : escaped(cell === '' || cell !== cell.trim() ? `"${cell}"` : cell);
  return isMarked ? { text: `* ${text}`, style: 'yellow' } : { text };
}
