import type { LoadSummary } from '../../model/results/summary.ts';
import type { Workspace } from '../../sql/engine.ts';
import type { Write } from '../../sql/writes.ts';

/**
 * What a dry run has been billed, and what the load would be: the same work, and then a commit of `writes`. It is empty
 * on an engine that does not bill by bytes.
 */
export async function estimatedCost(
  workspace: Workspace,
  writes: () => Write[],
): Promise<Pick<LoadSummary, 'bytesBilled' | 'bytesEstimated'>> {
  if (!workspace.bytesToCommit || !workspace.bytesBilled) return {};
  const toCommit = await workspace.bytesToCommit(writes());
  return { bytesBilled: workspace.bytesBilled(), bytesEstimated: workspace.bytesBilled() + toCommit };
}
