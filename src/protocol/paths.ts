/** Why a caller's path inside a root is refused, or undefined. A path such as `a//b` is refused, never normalised. */
export function pathProblem(path: string): string | undefined {
  if (path === '') return 'is empty';
  if (path.startsWith('/')) return 'is absolute';
  if (path !== path.trim()) return 'has white space at an end';
  if (/[\\\p{Cc}]/u.test(path)) return 'has a backslash or a control character';
  if (path.split('/').some((segment) => ['', '.', '..'].includes(segment))) return 'has an empty, "." or ".." segment';
  return undefined;
}
