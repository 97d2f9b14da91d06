type Range = [first: bigint, last: bigint];

/**
 * A set of transactions by their GTIDs. MySQL writes one as `UUID:1-5:7:TAG:1`. MariaDB gives only the last GTID of each
 * domain and server, such as `0-1-5`, which stands for all of theirs up to that number.
 */
export class Gtids {
  /** The ranges of each origin, in order and apart from one another. */
  private readonly ranges = new Map<string, Range[]>();

  constructor(text: string) {
    this.add(text);
  }

  private static *rangesIn(text: string): Iterable<[origin: string, Range]> {
    for (const member of text.match(/[^\s,]+/g) ?? []) {
      const [uuid = '', ...parts] = member.split(':');
      const split = member.lastIndexOf('-');
      if (!parts.length) yield [member.slice(0, split), [1n, BigInt(member.slice(split + 1))]];
      let origin = uuid;
      for (const part of parts) {
        const [first = '', last = first] = part.split('-');
        if (/^\d/.test(part)) yield [origin, [BigInt(first), BigInt(last)]];
        else origin = `${uuid}:${part}`;
      }
    }
  }

  add(text: string): void {
    for (const [origin, added] of Gtids.rangesIn(text)) {
      const before: Range[] = [];
      const after: Range[] = [];
      for (const range of this.ranges.get(origin) ?? []) {
        if (range[1] + 1n < added[0]) before.push(range);
        else if (range[0] - 1n > added[1]) after.push(range);
        else {
          if (range[0] < added[0]) added[0] = range[0];
          if (range[1] > added[1]) added[1] = range[1];
        }
      }
      this.ranges.set(origin, [...before, added, ...after]);
    }
  }

  /** Whether it has every transaction of a GTID or a set. */
  covers(text: string): boolean {
    return [...Gtids.rangesIn(text)].every(([origin, [first, last]]) =>
      this.ranges.get(origin)?.some((range) => range[0] <= first && last <= range[1]),
    );
  }

  toString(): string {
    const written = ([origin, ranges]: [string, Range[]]) =>
      /^\d+-\d+$/.test(origin)
        ? `${origin}-${ranges[0]?.[1]}`
        : [origin, ...ranges.map(([first, last]) => `${first}-${last}`)].join(':');
    return [...this.ranges].map(written).join(',');
  }
}
