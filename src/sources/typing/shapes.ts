/** What a text can look like. `sample-types.ts` and `scan-types.ts` find the shapes, and `choice.ts` picks a type. */

export const TEXT_SHAPES = [
  /** Nothing but spaces. */
  'blank',
  /** `7`, as a program writes an integer. */
  'integer',
  /** ` 7`, `1,234`: an integer written another way. */
  'whole',
  /** `+81`: an integer or a dialling code, which the column's other values must decide. */
  'plus',
  /** `7.0`, `1.0E7`: an integer written as a float. */
  'round',
  /** `7.5`, or an integer too large for 64 bits. */
  'fraction',
  'boolean',
  'date',
  /** `2024-01-02 00:00:00` */
  'midnight',
  'time',
  /** A time with an offset, or one counted from the epoch. */
  'moment',
  /** `infinity`, `12024-01-02`: a date only if the column has other dates or times. */
  'far date',
  /** `03/01/2022`, which needs a `date_format`. */
  'unclear date',
  /** `1,234`, which needs a `decimal` mark. */
  'unclear number',
  /** `Total`, as in the last row of a report. */
  'total',
  'other',
] as const;
export type TextShape = (typeof TEXT_SHAPES)[number];

/** What the texts of one column look like, taken together. */
export interface ColumnShapes {
  shapes: Set<TextShape>;
  /** The most digits that a number needs before its decimal point. */
  whole: number;
  /** The most digits that a number needs after it. */
  scale: number;
  hasNegative?: boolean;
  /** Whether the numbers were printed from floats: some have an exponent, and none has more digits than a float. */
  looksLikeFloats?: boolean;
  /** A text that cannot be read without a setting, to show in the message. */
  unclear?: string;
}

export const NUMBERS: TextShape[] = ['integer', 'whole', 'plus', 'round', 'fraction'];
export const TIMES: TextShape[] = ['date', 'midnight', 'time', 'moment', 'far date'];

/** Whether every text that is not blank has one of the shapes. */
export function only({ shapes }: ColumnShapes, ...allowed: TextShape[]): boolean {
  return [...shapes].every((shape) => shape === 'blank' || allowed.includes(shape));
}
