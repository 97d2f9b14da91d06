/**
 * Opens an .xlsx file: a zip of XML parts. The libraries that read whole workbooks and give number formats also change
 * values (they round long integers, rewrite line breaks or append phonetic guides), so the parts are read here.
 */
import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { unzipSync } from 'fflate';
import { messageOf, RirekiError } from '../../../model/errors.ts';
import { MAX_WORKBOOK_BYTES, MEGABYTE } from '../limits.ts';
import { builtInKind, type DateSystem, kindOfFormat, type NumberKind } from './number-formats.ts';
import { decoded, parseXml, StringReader } from './xml.ts';

export interface Sheet {
  name: string;
  xml: Uint8Array;
}

export interface Workbook {
  /** The file's name, for messages. */
  name: string;
  sheets: Sheet[];
  sharedStrings: string[];
  /** What a number means, by the index of its cell's style. */
  numberKinds: NumberKind[];
  dateSystem: DateSystem;
}

type Parts = Record<string, Uint8Array>;

export function damagedWorkbook(name: string, cause: unknown): RirekiError {
  if (cause instanceof RirekiError) return cause;
  return new RirekiError(
    'bad_input',
    `${name} is not a whole .xlsx workbook (${messageOf(cause)}). Unpack it if it is a zip file, or save it again as .xlsx or CSV.`,
    { cause },
  );
}

function unzipped(name: string, zip: Uint8Array): Parts {
  const isNeeded = (entry: { name: string }) => /\.(?:xml|rels)$/.test(entry.name);
  let size = 0;
  unzipSync(zip, {
    filter(entry) {
      size += isNeeded(entry) ? entry.originalSize : 0;
      return false;
    },
  });
  if (size <= MAX_WORKBOOK_BYTES) return unzipSync(zip, { filter: isNeeded });
  throw new RirekiError(
    'limit',
    `${name} unpacks to more than the limit of ${MAX_WORKBOOK_BYTES / MEGABYTE} MB. Save the sheet as CSV.`,
  );
}

/** The parts that the workbook refers to. `type` is the last word of the relationship's type, such as `styles`. */
function relatedParts(parts: Parts) {
  const related: { id?: string; type: string; xml?: Uint8Array }[] = [];
  parseXml(parts['xl/_rels/workbook.xml.rels'], {
    open(name, attributes) {
      if (name !== 'Relationship') return;
      const { Id: id, Type: type = '', Target: target = '' } = attributes();
      related.push({ id, type: posix.basename(type), xml: parts[posix.resolve('/xl', decoded(target)).slice(1)] });
    },
  });
  return related;
}

function sharedStringsIn(xml: Uint8Array | undefined): string[] {
  const strings: string[] = [];
  const reader = new StringReader();
  parseXml(xml, {
    open: (name) => reader.tag(name, true),
    close: (name) => (name === 'si' ? strings.push(reader.take()) : reader.tag(name, false)),
    text: (text) => reader.text(text),
  });
  return strings;
}

function numberKindsIn(xml: Uint8Array | undefined): NumberKind[] {
  const custom = new Map<number, NumberKind>();
  const formatIds: number[] = [];
  let section = '';
  parseXml(xml, {
    open(name, attributes) {
      if (name === 'numFmts' || name === 'cellXfs') section = name;
      else if (section === 'cellXfs' && name === 'xf') formatIds.push(Number(attributes().numFmtId ?? 0));
      else if (section === 'numFmts' && name === 'numFmt') {
        const { numFmtId, formatCode = '' } = attributes();
        custom.set(Number(numFmtId), kindOfFormat(decoded(formatCode)));
      }
    },
    close(name) {
      if (name === section) section = '';
    },
  });
  return formatIds.map((id) => custom.get(id) ?? builtInKind(id));
}

function workbookIn(name: string, parts: Parts): Workbook {
  const related = relatedParts(parts);
  const partOfType = (wanted: string) => related.find(({ type }) => type === wanted)?.xml;
  const sheets: Sheet[] = [];
  let dateSystem: DateSystem = 1900;
  parseXml(parts['xl/workbook.xml'], {
    open(tag, attributes) {
      if (tag === 'workbookPr' && /^(1|true)$/.test(attributes().date1904 ?? '')) dateSystem = 1904;
      if (tag !== 'sheet') return;
      const sheet = decoded(attributes().name ?? '');
      const id = Object.entries(attributes()).find(([attribute]) => attribute.endsWith(':id'))?.[1];
      const part = related.find((candidate) => candidate.id === id);
      if (part && part.type !== 'worksheet') return;
      if (!part?.xml) throw new Error(`the sheet ${sheet} is missing`);
      sheets.push({ name: sheet, xml: part.xml });
    },
  });
  if (!sheets.length) throw new Error('it has no sheets');
  const sharedStrings = sharedStringsIn(partOfType('sharedStrings'));
  return { name, sheets, sharedStrings, numberKinds: numberKindsIn(partOfType('styles')), dateSystem };
}

export async function openWorkbook(name: string, path: string): Promise<Workbook> {
  try {
    return workbookIn(name, unzipped(name, await readFile(path)));
  } catch (cause) {
    throw damagedWorkbook(name, cause);
  }
}
