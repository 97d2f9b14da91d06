import { RirekiError } from '../../model/errors.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { Tracer } from '../../sql/trace.ts';
import type { Address } from './address.ts';
import { Api } from './api.ts';
import { dialectFor } from './dialect.ts';
import { SANDBOX_REMEDY } from './failures.ts';
import type { DatasetSettings, Page, Table } from './resources.ts';

const DEFAULT_LOCATION = 'US';
/** The sandbox gives every dataset a default expiration of 60 days, which cannot be removed. */
const SANDBOX_EXPIRATION = String(60 * 86_400_000);

/**
 * The default settings of a dataset that our tables would inherit, each with its name and the harm that it would do.
 */
const HARMFUL_DEFAULTS = [
  ['defaultTableExpirationMs', 'a default table expiration', 'delete the history'],
  ['defaultPartitionExpirationMs', 'a default partition expiration', 'delete old versions'],
  ['defaultCollation', 'a default collation', 'take the keys a and A for one'],
] as const;

/** Our dataset, and the operations on it that need no job. These API calls are quick and are not billed. */
export class Dataset {
  readonly address: Address;
  readonly api: Api;
  readonly dialect: Dialect;
  readonly tracer: Tracer;
  readonly reference: { projectId: string; datasetId: string };
  /** Where the first source is. A dataset that is missing is created there, unless the URL gives a location. */
  sourceLocation?: string;
  private readonly notice: EngineOptions['notice'];
  private found?: DatasetSettings;
  /** The vault's own dataset, once `create` has seen it. */
  private vault?: DatasetSettings;

  constructor(address: Address, options: EngineOptions) {
    this.address = address;
    this.notice = options.notice;
    this.api = new Api(address);
    this.dialect = dialectFor(address, options.placement);
    this.tracer = new Tracer('bigquery', options, this.dialect);
    this.reference = { projectId: address.project, datasetId: address.dataset };
  }

  /** The location in which jobs run. Once `exists` has found the dataset, it is the dataset's own. */
  get location(): string | undefined {
    return this.found?.location ?? this.address.location ?? this.sourceLocation;
  }

  async exists(): Promise<boolean> {
    const { project, dataset, location } = this.address;
    const found = this.found ?? (await this.api.sendUnless<DatasetSettings>(404, `datasets/${dataset}`));
    if (found && location && found.location.toLowerCase() !== location.toLowerCase()) {
      throw new RirekiError(
        'connection',
        `The dataset ${project}.${dataset} is in ${found.location}, not ${location}, and BigQuery cannot move it. To keep history in ${location}, name a new dataset. To go on in ${found.location}, leave location out of the URL.`,
      );
    }
    this.found = found;
    return found !== undefined;
  }

  async create(): Promise<void> {
    if (!(await this.exists())) {
      if (!this.location) {
        const remedy = 'To load tables of another location in place, name a new dataset with location= in the URL.';
        this.notice(`Creating the dataset ${this.address.dataset} in ${DEFAULT_LOCATION}. ${remedy}`);
      }
      await this.add(this.address.dataset);
      await this.exists();
    }
    const vault = this.dialect.placement?.vault;
    if (!vault || this.vault) return;
    const find = () => this.api.sendUnless<DatasetSettings>(404, `datasets/${vault}`);
    this.vault = (await find()) ?? (await this.add(vault).then(find));
  }

  private async add(datasetId: string): Promise<void> {
    const body = { datasetReference: { ...this.reference, datasetId }, location: this.location ?? DEFAULT_LOCATION };
    await this.api.sendUnless(409, 'datasets', { method: 'POST', body });
  }

  refuseHarmfulDefaults(): void {
    const datasets = [
      [this.address.dataset, this.found],
      [this.dialect.placement?.vault, this.vault],
    ] as const;
    for (const [dataset, settings] of datasets) {
      const [, option, harm] = HARMFUL_DEFAULTS.find(([member]) => settings?.[member]) ?? [];
      if (!option) continue;
      const name = `${this.address.project}.${dataset}`;
      const message = `The dataset ${name} has ${option}, which would ${harm}. Remove it, or name another dataset.`;
      const ifSandbox = ` If it cannot be removed, the project has no billing. ${SANDBOX_REMEDY}`;
      const mayBeSandbox = settings?.defaultTableExpirationMs === SANDBOX_EXPIRATION;
      throw new RirekiError('database', mayBeSandbox ? message + ifSandbox : message);
    }
  }

  /** A table of ours, in the main dataset or in the vault's. */
  referenceTo(tableId: string) {
    const { projectId, datasetId } = this.reference;
    return { projectId, datasetId: this.dialect.placement?.schemaOf(tableId, datasetId) ?? datasetId, tableId };
  }

  private pathOf(table: string): string {
    return `datasets/${this.referenceTo(table).datasetId}/tables/${encodeURIComponent(table)}`;
  }

  table(name: string): Promise<Table | undefined> {
    return this.api.sendUnless(404, this.pathOf(name));
  }

  /** The first cell of a table, if there is such a table. */
  async firstCell(name: string): Promise<unknown> {
    return (await this.api.sendUnless<Page>(404, `${this.pathOf(name)}/data`))?.rows?.[0]?.f[0]?.v;
  }

  /** Creates a table, or returns `undefined` if the name is taken. */
  addTable(tableId: string, table: Table): Promise<Table | undefined> {
    const body = { ...table, tableReference: this.referenceTo(tableId) };
    return this.api.sendUnless(409, `datasets/${body.tableReference.datasetId}/tables`, { method: 'POST', body });
  }

  async changeTable(name: string, body: Table): Promise<void> {
    await this.api.send(this.pathOf(name), { method: 'PATCH', body });
  }

  async removeTable(name: string): Promise<void> {
    await this.api.sendUnless(404, this.pathOf(name), { method: 'DELETE' });
  }
}
