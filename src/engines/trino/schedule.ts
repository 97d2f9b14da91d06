/** A statement, with the table or view that it changes. */
export interface Task {
  target: string;
  text: string;
  /** What the trace calls it. */
  step?: string;
}

/**
 * Like `Promise.all`, but it waits for every task even after a failure, so that none is running when the caller cleans
 * up.
 */
export async function together<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

/** Whether a task reads or writes the other's table. A name that only turns up in a literal costs a needless wait. */
function touches(task: Task, other: Task): boolean {
  return task.text.includes(other.target);
}

/** Has the effect of running the tasks in order, but overlaps those that do not name each other's tables. */
export async function overlapped<T extends Task>(tasks: T[], run: (task: T) => Promise<unknown>): Promise<void> {
  const started = new Map<T, Promise<unknown>>();
  for (const task of tasks) {
    const awaited = [...started].filter(([earlier]) => touches(task, earlier) || touches(earlier, task));
    const ready = Promise.all(awaited.map(([, done]) => done));
    started.set(
      task,
      ready.then(() => run(task)),
    );
  }
  await together([...started.values()]);
}
