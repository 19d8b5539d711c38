const PATHS = {
  screen: 'M3 5h18v11H3zM8 20h8M12 16v4',
  hand: 'M5 3l14 8-6 2-3 6z',
  back: 'M9 14L4 9l5-5M4 9h10a6 6 0 010 12h-3',
  keyboard: 'M2 6h20v12H2zM6 10h.01M10 10h.01M14 10h.01M18 10h.01M7 14h10',
  clipboard: 'M8 4H5v17h14V4h-3M8 2h8v4H8z',
  zoom: 'M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6',
  lock: 'M5 11h14v10H5zM8 11V7a4 4 0 018 0v4',
  moon: 'M20 14A8 8 0 1110 4a7 7 0 0010 10z',
  alert: 'M12 3l10 18H2zM12 10v5M12 18h.01',
  spin: 'M12 3a9 9 0 109 9',
  folder: 'M3 5h6l2 3h10v11H3z',
  down: 'M6 9l6 6 6-6',
  play: 'M7 4l13 8-13 8z',
  pause: 'M8 5v14M16 5v14',
  previous: 'M15 6l-6 6 6 6',
  next: 'M9 6l6 6-6 6',
  close: 'M6 6l12 12M18 6L6 18',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
