import { Parser } from 'saxen';

const CHUNK_BYTES = 256 * 1024;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** Names come without their namespace prefix, which differs from one writer to the next. */
export interface XmlHandlers {
  open?(name: string, attributes: () => Record<string, string | undefined>): void;
  close?(name: string): void;
  text?(text: string): void;
}

/** saxen's own decoder corrupts references to characters past U+FFFF, such as emoji. */
export function decoded(text: string): string {
  if (!text.includes('&')) return text;
  return text.replace(/&(?:#(\d+|x[\da-fA-F]+)|(amp|lt|gt|quot|apos));/g, (_, code?: string, name?: string) =>
    code ? String.fromCodePoint(Number(code.replace('x', '0x'))) : (ENTITIES[name ?? ''] ?? ''),
  );
}

const localName = (name: string) => name.slice(name.indexOf(':') + 1);

/** Parses a part of a workbook, and yields after each chunk so that the caller can take what it has gathered. */
export function* parsingXml(xml: Uint8Array, { open, close, text }: XmlHandlers): Iterable<void> {
  const parser = new Parser()
    .on('openTag', (name, attributes) => open?.(localName(name), attributes))
    .on('closeTag', (name) => close?.(localName(name)))
    .on('text', (written) => text?.(decoded(written)))
    .on('cdata', (written) => text?.(written));
  const decoder = new TextDecoder('utf-8', { fatal: true });
  for (let at = 0; at < xml.length; at += CHUNK_BYTES) {
    parser.write(decoder.decode(xml.subarray(at, at + CHUNK_BYTES), { stream: true }));
    yield;
  }
  parser.end();
  yield;
}

export function parseXml(xml: Uint8Array | undefined, handlers: XmlHandlers): void {
  if (xml) Array.from(parsingXml(xml, handlers));
}

/** Gathers the text of a shared or inline string, without the phonetic guide that Japanese Excel stores beside it. */
export class StringReader {
  private gathered = '';
  private isInText = false;
  private isInPhonetic = false;

  tag(name: string, isOpening: boolean): void {
    if (name === 't') this.isInText = isOpening;
    else if (name === 'rPh') this.isInPhonetic = isOpening;
  }

  text(text: string): void {
    if (this.isInText && !this.isInPhonetic) this.gathered += text;
  }

  take(): string {
    const text = unescaped(this.gathered);
    this.gathered = '';
    return text;
  }
}

/** A workbook writes the characters that XML cannot hold as `_x000D_`. */
export function unescaped(text: string): string {
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}
