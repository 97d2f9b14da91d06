const STATUSES: Record<string, number> = {
  authError: 401,
  accessDenied: 403,
  billingNotEnabled: 403,
  quotaExceeded: 403,
  rateLimitExceeded: 403,
  notFound: 404,
  duplicate: 409,
  internalError: 500,
  backendError: 503,
};

/** A failure, with one of the reasons that BigQuery's table of errors lists. */
export class Refusal extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }

  get status(): number {
    return STATUSES[this.reason] ?? 400;
  }

  toJSON() {
    return { reason: this.reason, message: this.message };
  }
}

export const invalid = (message: string) => new Refusal('invalidQuery', message);

/** A fault of the stand-in itself must not look like something worth a retry. */
export function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  console.error(error);
  return new Refusal('invalid', `The stand-in failed: ${error}`);
}
