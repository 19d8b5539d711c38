const END_CHARACTERS = 12;

/** A name that does not fit loses its middle, since ids often differ only at the end. */
export function Name({ text }: { text: string }) {
  const characters = [...text];
  const cut = characters.length > 2 * END_CHARACTERS ? -END_CHARACTERS : characters.length;
  return (
    <span class="name" title={text}>
      <bdi>{characters.slice(0, cut).join('')}</bdi>
      {cut < 0 && <bdi>{characters.slice(cut).join('')}</bdi>}
    </span>
  );
}
