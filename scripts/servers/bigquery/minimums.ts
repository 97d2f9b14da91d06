const MEBIBYTE = 2 ** 20;
const LEAST_FOR_A_TABLE = 10 * MEBIBYTE;
/** These stay small however large the source is. */
const BOOKKEEPING = /^rireki_(loads|tables|lock_)/;

/** A statement that reads anything is billed at least 10 MiB for each of its tables, and in whole MiB. */
export function bytesBilled(bytesOfTables: number[]): number {
  if (!bytesOfTables.some(Boolean)) return 0;
  const bytes = bytesOfTables.reduce((sum, size) => sum + Math.max(size, LEAST_FOR_A_TABLE), 0);
  return Math.ceil(bytes / MEBIBYTE) * MEBIBYTE;
}

/** What some jobs would have been billed with `scale` times as many rows. The stand-in cannot hold that many. */
export function billedAtScale(jobs: { reads: Record<string, number>[] }[], scale: number): number {
  const scaled = (read: Record<string, number>) =>
    Object.entries(read).map(([table, bytes]) => (BOOKKEEPING.test(table) ? bytes : bytes * scale));
  return jobs.flatMap(({ reads }) => reads).reduce((sum, read) => sum + bytesBilled(scaled(read)), 0);
}
