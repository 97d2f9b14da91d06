/** A file's content as bytes or as text, unpacked and decoded as it is read. */
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { quoted } from '../../model/words.ts';
import { type FileSource, startsWith } from './source.ts';

const CHUNK_BYTES = 256 * 1024;
const GZIP_SIGNATURE = Buffer.from('1f8b', 'hex');
const LINE_END = /\r\n|\n|\r/;

export function lineEndsIn(text: string): number {
  return text.split(LINE_END).length - 1;
}

export async function isGzipped(source: FileSource): Promise<boolean> {
  return startsWith(await source.path(), GZIP_SIGNATURE);
}

/** The content, unpacked if it is gzipped. */
export async function* bytesOf(source: FileSource): AsyncIterable<Buffer> {
  const isPacked = await isGzipped(source);
  const file = createReadStream(await source.path(), { highWaterMark: CHUNK_BYTES });
  try {
    yield* isPacked ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => undefined) : file;
  } catch (cause) {
    const problem = isPacked ? 'is a gzip file that is damaged or cut short' : 'cannot be read';
    throw new RirekiError('bad_input', `${source.name} ${problem} (${messageOf(cause)}). Fetch it again.`, { cause });
  }
}

export function decoderFor(encoding = 'utf-8', { fatal = true } = {}): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal });
  } catch {
    throw new RirekiError(
      'config',
      `${quoted(encoding)} is not a known encoding. Use a name such as utf-8, utf-16, shift_jis or windows-1252.`,
    );
  }
}

/** Reads the file again to find the line of the first bytes that do not decode. */
async function firstUndecodableLine(source: FileSource, encoding?: string): Promise<number> {
  // `ahead` tries each chunk first. `behind` then goes through the chunk that failed, a byte at a time.
  const [ahead, behind] = [decoderFor(encoding), decoderFor(encoding)];
  let [line, last] = [1, ''];
  function count(bytes: Uint8Array): void {
    const text = behind.decode(bytes, { stream: true });
    line += lineEndsIn(text) - Number(last === '\r' && text.startsWith('\n'));
    last = text.at(-1) ?? last;
  }
  const fails = (work: () => unknown) => {
    try {
      work();
      return false;
    } catch {
      return true;
    }
  };
  for await (const bytes of bytesOf(source)) {
    if (fails(() => ahead.decode(bytes, { stream: true }))) {
      bytes.some((byte) => fails(() => count(Uint8Array.of(byte))));
      break;
    }
    count(bytes);
  }
  return line;
}

async function undecodable(source: FileSource, encoding?: string): Promise<RirekiError> {
  const [line, name] = [await firstUndecodableLine(source, encoding), decoderFor(encoding).encoding.toUpperCase()];
  return new RirekiError(
    'bad_input',
    `${source.name}, line ${line}: the bytes are not ${name} text. Name the file's encoding with --encoding, such as shift_jis, windows-1252 or utf-16.`,
  );
}

/** The content as text, in pieces, with no byte order mark. */
export async function* textOf(source: FileSource, encoding?: string): AsyncIterable<string> {
  const decoder = decoderFor(encoding);
  try {
    for await (const bytes of bytesOf(source)) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw error instanceof RirekiError ? error : await undecodable(source, encoding);
  }
}
