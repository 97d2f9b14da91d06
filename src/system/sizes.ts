const UNITS = ['bytes', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];

/** Reads a size as DuckDB prints it, such as `953.6 MiB`. */
export function bytesIn(setting: string): number {
  const [amount, unit = ''] = setting.split(' ');
  return UNITS.includes(unit) ? Number(amount) * 1024 ** UNITS.indexOf(unit) : Number.POSITIVE_INFINITY;
}
