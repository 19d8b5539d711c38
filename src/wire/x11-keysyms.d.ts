/** X.Org's list of keysym names, as plain data. */
declare module 'x11/lib/keysyms.js' {
  const table: Record<string, { code: number } | 0>;
  export default table;
}
