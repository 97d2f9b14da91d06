import stringWidth from 'string-width';
import { isNumber, type NamedType } from '../../model/types.ts';
import type { Shown } from './cells.ts';
import { escaped } from './escape.ts';
import { styled } from './streams.ts';

export const GAP = '  ';

/** No terminal is this wide. Measuring text other than ASCII takes time that grows with the square of its length. */
const MEASURED_LENGTH = 1000;

/** How many columns a text takes in a terminal. For a very long text, it is only the width of its start. */
export function widthOf(text: string): number {
  return stringWidth(text.slice(0, MEASURED_LENGTH));
}

function cut(text: string, width: number): string {
  if (text.length <= MEASURED_LENGTH && widthOf(text) <= width) return text;
  // A binary search for the most characters that leave room for the ellipsis.
  const characters = [...text.slice(0, width * 4)];
  const start = (count: number) => characters.slice(0, count).join('');
  let [fits, tooMany] = [0, characters.length + 1];
  while (tooMany - fits > 1) {
    const middle = (fits + tooMany) >> 1;
    if (stringWidth(start(middle)) < width) fits = middle;
    else tooMany = middle;
  }
  return `${start(fits)}…`;
}

/** A row in columns. A value that is too wide is truncated if `cuts` is set, and otherwise shifts the later columns. */
export function gridLine(cells: Shown[], columns: NamedType[], widths: number[], cuts: boolean): string {
  const padded = cells.map(({ text, style }, at) => {
    const width = widths[at] ?? 0;
    const visible = cuts ? cut(text, width) : text;
    const padding = ' '.repeat(Math.max(0, width - widthOf(visible)));
    return isNumber(columns[at]?.type ?? 'text') ? padding + styled(visible, style) : styled(visible, style) + padding;
  });
  return `${padded.join(GAP).trimEnd()}\n`;
}

/** A row as a paragraph of names and values, with nulls left out. A column with no name gets a line of its own. */
export function paragraph(cells: Shown[], columns: NamedType[], room: number): string {
  let text = '';
  let used = 0;
  for (const [at, cell] of cells.entries()) {
    if (cell.text === '') continue;
    const label = columns[at]?.name ? `${escaped(columns[at].name)}: ` : '';
    const width = widthOf(label + cell.text);
    if (text !== '') {
      const fits = label !== '' && used + GAP.length + width <= room;
      text += fits ? GAP : `\n${GAP}`;
      used = (fits ? used : 0) + GAP.length;
    }
    text += styled(label, 'dim') + styled(cell.text, cell.style);
    used += width;
  }
  return `${text}\n`;
}
