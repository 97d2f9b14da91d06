/** The last step of every file reader: rows without a key are set aside, and the rest become a delivery. */
import type { Delivery, Reading } from '../delivery.ts';
import { typedDelivery } from '../typing/index.ts';
import type { Relation } from '../typing/relation.ts';
import { withoutKeylessRows } from './keyless-rows.ts';

/** The rows of a file, or of the library's objects. */
export interface FileRelation extends Relation, Pick<Delivery, 'sparseHeaders'> {}

export async function deliveryOf(relation: FileRelation, reading: Reading): Promise<Delivery> {
  const { rows, saveRejects } = await withoutKeylessRows(relation, reading);
  return { ...typedDelivery({ ...relation, rows }, reading), sparseHeaders: relation.sparseHeaders, saveRejects };
}
