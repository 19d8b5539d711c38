/** Apart from the schemas, so that the browser's worker need not load them. */

export function namesElement({
  ref,
  role,
  name,
  label,
}: Partial<Record<'ref' | 'role' | 'name' | 'label', string>>): boolean {
  return (ref ?? role ?? name ?? label) !== undefined;
}
