import { invalid, Refusal } from './errors.ts';
import {
  type Dataset,
  datasetAt,
  datasets,
  findTable,
  nameOf,
  type Table,
  tableAsOf,
  tableAt,
  tablesIn,
} from './storage.ts';
import { Cursor, is, partsOf, type Token } from './tokens.ts';

/** Where a job looks for tables. */
export interface Place {
  project: string;
  location: string;
  defaultDataset?: Dataset;
}

const AFTER_A_TABLE = /^(where|on|using|join|left|right|full|inner|cross|group|order|limit|union|set|\W)$/i;

export function locate(path: string[], place: Place): { dataset: Dataset; id: string } {
  const [id, dataset, project = place.project] = path.toReversed();
  if (dataset) return { dataset: datasetAt(project, dataset, place.location), id };
  if (place.defaultDataset) return { dataset: place.defaultDataset, id };
  throw invalid(`Table "${id}" must be qualified with a dataset (e.g. dataset.table).`);
}

function listOfTables(dataset: Dataset): Table {
  const { projectId, datasetId } = dataset.datasetReference;
  const names = ['table_catalog', 'table_schema', 'table_name', 'table_type'];
  return {
    tableReference: { projectId, datasetId, tableId: 'INFORMATION_SCHEMA.TABLES' },
    schema: { fields: names.map((name) => ({ name, type: 'STRING' })) },
    rows: tablesIn(dataset).map(({ tableReference, view }) => ({
      cell: [projectId, datasetId, tableReference.tableId, view ? 'VIEW' : 'BASE TABLE'].map((stringValue) => ({
        stringValue,
      })),
    })),
  };
}

function qualifiedTable(path: string[], place: Place): Table | undefined {
  if (path.slice(-2).join('.') === 'INFORMATION_SCHEMA.TABLES') {
    return listOfTables(locate(path.slice(0, -1), place).dataset);
  }
  const [, dataset, project = place.project] = path.toReversed();
  if (!datasets.has(`${project}:${dataset}`)) return undefined;
  const found = locate(path, place);
  return tableAt(found.dataset, found.id);
}

const TIME_TRAVEL = 'for system_time as of timestamp';
const TIME_TRAVEL_TOKENS = 6;

/** The time in a FOR SYSTEM_TIME AS OF clause that starts here. The stand-in takes only a literal with an offset. */
function travelAt(statement: Token[], at: number): number | undefined {
  const cursor = new Cursor(statement.slice(at, at + TIME_TRAVEL_TOKENS));
  if (!cursor.takes(TIME_TRAVEL)) return undefined;
  const literal = cursor.rest[0].text.slice(1, -1);
  if (!literal.endsWith('+00')) throw invalid('The stand-in travels only to a time that ends in +00.');
  return Date.parse(`${literal.replace(' ', 'T')}:00`);
}

/**
 * The tables that a statement names, and the statement with `#1`, `#2`, … for the qualified names: ZetaSQL has no
 * datasets. A bare name stays as it is, since it may also be a column or an alias.
 */
export function bind(statement: Token[], place: Place): { tokens: Token[]; tables: Map<string, Table> } {
  const tables = new Map<string, Table>();
  let resumeAt = 0;
  const tokens = statement.flatMap((token, at) => {
    if (at < resumeAt) return [];
    if (token.kind !== 'path') return token;
    const path = partsOf(token);
    const bare = path.length === 1 && place.defaultDataset && findTable(place.defaultDataset, path[0]);
    if (bare) tables.set(path[0], bare);
    const current = path.length > 1 && qualifiedTable(path, place);
    if (!current) return token;
    const time = travelAt(statement, at + 1);
    if (time) resumeAt = at + 1 + TIME_TRAVEL_TOKENS;
    const [name = `#${tables.size + 1}`, table = time ? tableAsOf(current, time) : current] =
      [...tables].find(([, known]) => nameOf(known) === nameOf(current)) ?? [];
    if (table.asOf !== time) throw invalid(`A statement cannot read ${nameOf(table)} at more than one point in time.`);
    tables.set(name, table);
    const { tableId } = table.tableReference;
    const isUsedAsAlias =
      !is(statement[at - 1], 'into') &&
      AFTER_A_TABLE.test(statement[at + 1]?.text ?? ';') &&
      statement.some(({ text }) => text.startsWith(`${tableId}.`) || text.startsWith(`\`${tableId}\`.`));
    return { ...token, text: `\`${name}\`${isUsedAsAlias ? ` as \`${tableId}\`` : ''}` };
  });
  return { tokens, tables };
}

/** Where a job that names no location runs: with the first dataset that its SQL names. */
export function locationOf(statement: Token[], project: string): string | undefined {
  const found = statement.map((token) => {
    const [, dataset, inProject = project] = partsOf(token).toReversed();
    return token.kind === 'path' ? datasets.get(`${inProject}:${dataset}`) : undefined;
  });
  return found.find(Boolean)?.location;
}

/** ZetaSQL's word for a missing table, as BigQuery's. */
export function withBigQueryWording(error: Error): never {
  const missing = /^Table not found: (\S+)/.exec(error.message);
  throw missing ? new Refusal('notFound', `Not found: Table ${missing[1].replaceAll('`', '')}`) : error;
}
