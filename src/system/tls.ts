/** Whether a connection failed because the server answered TLS in plain text. OpenSSL's own message does not say so. */
export function isNotTls(error: unknown): boolean {
  return error instanceof Error && /SSL routines.*(wrong version number|packet length too long)/.test(error.message);
}
