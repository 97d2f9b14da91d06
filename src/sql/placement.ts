/**
 * Which schema each of our tables is in. With `vault_schema`, the main schema holds only the histories and what is needed
 * to read them. Every other table goes to the vault's schema, so a new kind of table is private until it is listed here.
 */
import { RirekiError } from '../model/errors.ts';

const READ_WITH_HISTORIES = ['tables', 'loads', 'tags', 'incidents', 'contacts', 'positions'].map(
  (name) => `rireki_${name}`,
);

export class Placement {
  /** The vault's schema, if it has its own. It is the requested one until the database turns out to record one. */
  vault?: string;
  /** What the URL or the config asked for. */
  readonly requested?: string;
  private readonly inMain = new Set(READ_WITH_HISTORIES);

  constructor(requested?: string) {
    this.requested = requested;
    this.vault = requested;
  }

  /** A name does not say where it belongs: `psa_order_history` may be the PSA of `order_history`. So histories are listed. */
  keepInMain(...tables: string[]): void {
    for (const table of tables) this.inMain.add(table.toLowerCase());
  }

  /** Call it only while no lock or work table exists, since each must be removed where it was made. */
  moveVault(schema: string): void {
    this.vault = schema;
  }

  schemaOf(table: string, main: string): string {
    return this.vault === undefined || this.inMain.has(table.toLowerCase()) ? main : this.vault;
  }

  /** `names` are those that the engine's own schemas have. */
  refuseAsVault(...names: string[]): void {
    if (!names.some((name) => name.toLowerCase() === this.requested)) return;
    throw new RirekiError(
      'usage',
      `vault_schema cannot be ${this.requested}, which the database uses already. Choose another name.`,
    );
  }
}

/** The role may not read the vault's schema. */
export class VaultDenied extends RirekiError {}

/** If the database denied access to the vault's schema, says why the read needed it and what to ask for. */
export function explainDenial(
  placement: Placement | undefined,
  error: unknown,
  grant: (vault: string) => string,
): never {
  const vault = placement?.vault;
  const isDenial = error instanceof RirekiError && /(permission|access) denied/i.test(error.message);
  if (!vault || !isDenial || !new RegExp(`schema ${vault}\\b|[.:]${vault}\\b`).test(error.message)) throw error;
  throw new VaultDenied(
    error.code,
    `This needs the vault, which is in the schema ${vault}, and your role may not use that. Past beliefs and statements are read from the vault; the present history is not. Ask for: ${grant(vault)}`,
    { cause: error.cause },
  );
}
