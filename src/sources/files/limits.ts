import { RirekiError } from '../../model/errors.ts';

export const MEGABYTE = 1024 * 1024;
export const MAX_ROW_LENGTH = 32 * MEGABYTE;
export const MAX_WORKBOOK_BYTES = 500 * MEGABYTE;
export const MAX_SHEET_CELLS = 50_000_000;

/** `hint` names another likely cause, and its remedy. */
export function rowTooLong(place: string, hint = ''): RirekiError {
  return new RirekiError(
    'limit',
    `${place}: the row is longer than the limit of ${MAX_ROW_LENGTH / MEGABYTE} MB. Leave the long column out of the export. ${hint}`.trimEnd(),
  );
}
