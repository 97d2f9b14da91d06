import { parse } from 'lossless-json';

/** A number that a JavaScript number might not give back as it was written. It may also match inside a string. */
const FRAGILE_NUMBER = /[:,[]\s*(?:-?(?:[\d.]{16}|[\d.]+[eE]|\d+\.\d*0\s*[,}\]]|0\.0{6})|-0\s*[,}\]])/;

/**
 * `JSON.parse` is several times faster than the lossless parser, but it changes some numbers and accepts a repeated
 * property. Returns undefined for an object in which either may have happened.
 */
export function quicklyParsed(object: string): object | undefined {
  if (FRAGILE_NUMBER.test(object)) return undefined;
  try {
    const parsed = JSON.parse(object);
    return object.match(/"\s*:/g)?.length === Object.keys(parsed).length ? parsed : undefined;
  } catch {
    return undefined;
  }
}

/** Parses one JSON object, and keeps every digit of its numbers. */
export function parsedObject(object: string): unknown {
  return quicklyParsed(object) ?? parse(object);
}
