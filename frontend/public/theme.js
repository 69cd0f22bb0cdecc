// Runs before the first paint, so a dark page never flashes white. src/lib/theme.ts takes over from here.
document.documentElement.dataset.theme =
  localStorage.getItem("rldeck.theme") ??
  (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
