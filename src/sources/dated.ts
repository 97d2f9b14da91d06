import { RirekiError, required } from '../model/errors.ts';
import type { TextSettings } from '../model/settings.ts';
import { type ColumnType, isTime } from '../model/types.ts';
import { counted, grouped } from '../model/words.ts';
import { asText, cast, literal, md5 } from '../sql/expressions.ts';
import { identifier, list, raw, type Sql, sql, text } from '../sql/fragment.ts';
import { allRows } from '../sql/results.ts';
import type { ColumnRequest, Delivery, Input, TypedRows } from './delivery.ts';

export const MAX_COPIES = 10_000;
const ARGUMENTS_PER_CALL = 50;

/** The column that dates a delivery's rows, and the `content` by which a copy is recognised, as places among headers. */
export interface Dating {
  header: number;
  text: TextSettings;
  content: number[];
}

interface Copy {
  /** A cell of `type`. */
  time: string;
  type: ColumnType;
  digest: string;
}

function requestFor({ headers }: Delivery, { header, text }: Dating): ColumnRequest {
  return { header, name: required(headers[header], 'a header'), role: 'time', text };
}

function joined(parts: Sql[]): Sql {
  if (parts.length <= ARGUMENTS_PER_CALL) return sql`concat(${list([...parts, text(''), text('')])})`;
  const calls = Array.from({ length: Math.ceil(parts.length / ARGUMENTS_PER_CALL) }, (_, at) =>
    joined(parts.slice(at * ARGUMENTS_PER_CALL, (at + 1) * ARGUMENTS_PER_CALL)),
  );
  return joined(calls);
}

/**
 * A number that stands for a row, so that a sum stands for rows in any order. It is the decimal digits of a hash,
 * which every engine can read. Neither the order of the columns nor a new, empty one changes it.
 */
function rowDigest(names: string[]): Sql {
  const parts = [...names.entries()]
    .sort(([, a], [, b]) => (a < b ? -1 : 1))
    .map(([at, name]) => {
      const value = raw(`c${at + 1}`);
      return sql`coalesce(${text(`${JSON.stringify(name)}=`)} || ${asText(sql`length(${value})`, 'integer')} || ':' || ${value}, '')`;
    });
  const digits = [...'abcdef-'].reduce(
    (hash, other) => sql`replace(${hash}, ${text(other)}, '')`,
    asText(md5(joined(parts)), 'hash'),
  );
  return cast(cast(sql`substr('1' || ${digits}, 1, 18)`, 'integer'), 'decimal(28,0)');
}

async function copiesIn(name: string, whole: Delivery, dating: Dating): Promise<Copy[]> {
  const asOf = requestFor(whole, dating);
  const content = dating.content.map(
    (header): ColumnRequest => ({
      header,
      name: whole.headers[header] ?? '',
      role: 'value',
      type: 'text',
      declared: true,
      text: {},
    }),
  );
  const { rows, columns } = await whole.select([asOf, ...content]);
  const { type } = required(columns[0], 'the as-of column');
  const found = await allRows(
    whole.home,
    sql`select ${asText(sql`c0`, type)} as dated, count(*) as total,
          ${asText(sql`sum(${rowDigest(content.map((each) => each.name))})`, 'decimal(28,0)')} as digest
        from (${rows}) as delivered group by c0 order by total desc limit ${MAX_COPIES + 1}`,
  );
  if (found.length > MAX_COPIES) {
    throw new RirekiError(
      'limit',
      `${name}: ${asOf.name} has more than ${grouped(MAX_COPIES)} values, and each would be a load. If it says when a row changed, load with --changes --time ${asOf.name}.`,
    );
  }
  const undated = found.find(({ dated }) => !/^\d{4}-\d\d-\d\d(?! \(BC)/.test(dated ?? ''));
  if (undated) {
    throw new RirekiError(
      'bad_input',
      `${name}: ${asOf.name} is ${undated.dated ?? 'empty'} in ${counted(Number(undated.total), 'row')}, so it is not known which extract they belong to. Nothing was loaded. Fill it in, or leave such rows out.`,
    );
  }
  return found.map(({ dated, total, digest }) => ({ time: String(dated), type, digest: `${total}:${digest}` }));
}

function onlyCopy(whole: Delivery, dating: Dating, { time, type }: Copy): Delivery {
  async function select(requests: ColumnRequest[]): Promise<TypedRows> {
    const { rows, columns } = await whole.select([...requests, { ...requestFor(whole, dating), type }]);
    const isOfCopy = sql`${raw(`c${requests.length}`)} = ${literal(time, type)}`;
    return {
      rows: sql`select ${list(requests.map((_, at) => raw(`c${at}`)))} from (${rows}) as copies where ${isOfCopy}`,
      columns: columns.slice(0, -1),
    };
  }
  return { ...whole, select };
}

/** Types the rows once for all the copies that ask alike. */
function remembering(whole: Delivery): Delivery {
  const selections = new Map<string, Promise<TypedRows>>();
  function select(requests: ColumnRequest[]): Promise<TypedRows> {
    const asked = JSON.stringify(requests);
    const selection = selections.get(asked) ?? whole.select(requests);
    selections.set(asked, selection);
    return selection;
  }
  return { ...whole, select };
}

/**
 * One input for each value of the column that dates an input's rows. If the rows are in the target database, each
 * reads its own there; otherwise they share `whole`, which must stay open until they have been loaded.
 */
export async function datedCopies(input: Input, whole: Delivery, dating: Dating): Promise<Input[]> {
  const shared = remembering(whole);
  return (await copiesIn(input.name, whole, dating)).map((copy): Input => {
    const time = copy.type === 'timestamptz' ? `${copy.time}Z` : copy.time;
    const inPlace = input.filtered?.((columns) => {
      const { name, type = 'text' } = required(columns[dating.header], 'the as-of column');
      return isTime(type) ? sql`${identifier(name)} = ${literal(copy.time, type)}` : undefined;
    });
    return {
      name: `${input.name} (${time})`,
      kind: input.kind,
      paths: input.paths,
      covers: input.covers,
      asOf: { time, isDateOnly: copy.type === 'date' },
      fingerprint: async () => copy.digest,
      open: async (reading) => onlyCopy(inPlace ? await inPlace.open(reading) : shared, dating, copy),
    };
  });
}
