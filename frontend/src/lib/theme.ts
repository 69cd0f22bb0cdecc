import { createStore } from "./store";

export type Theme = "light" | "dark";
type ThemeChoice = Theme | "system";

const STORAGE_KEY = "rldeck.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function storedChoice(): ThemeChoice {
  const stored = localStorage.getItem(STORAGE_KEY);
  return stored === "light" || stored === "dark" ? stored : "system";
}

const choice = createStore(storedChoice());
const theme = createStore<Theme>("light");

function apply(): void {
  const chosen = choice.get();
  const shown = chosen === "system" ? (systemIsDark.matches ? "dark" : "light") : chosen;
  document.documentElement.dataset.theme = shown;
  theme.set(shown);
}

export function chooseTheme(next: ThemeChoice): void {
  if (next === "system") localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, next);
  choice.set(next);
  apply();
}

export const useTheme = theme.useValue;
export const useThemeChoice = choice.useValue;

systemIsDark.addEventListener("change", apply);
apply();
