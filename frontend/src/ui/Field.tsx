import { Ban, Search } from "lucide-react";
import {
  type ComponentProps,
  createContext,
  type ReactNode,
  use,
  useEffect,
  useId,
  useRef,
  useState,
} from "react";
import { useHotkeys } from "@/lib/hooks";
import { recall, remember } from "@/lib/memory";
import { problemOf } from "@/lib/numerals";
import { messageAt, type Problem } from "@/lib/problems";

/** Why the form around a field was refused. Each field enters its label, for the form to word its errors with. */
export const Refusal = createContext<{ problems: Problem[]; labels: Map<string, string> } | null>(null);

interface Labelled {
  label: string;
  /** Its name in the request, by which it finds its error in a `Refusal`. */
  path?: string;
  help?: ReactNode;
  error?: string;
  /** Beside the label. */
  mark?: ReactNode;
}

interface ControlProps {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

function Field({
  label,
  path = "",
  help,
  error: given,
  mark,
  children,
}: Labelled & { children: (control: ControlProps) => ReactNode }) {
  const id = useId();
  const { problems = [], labels } = use(Refusal) ?? {};
  useEffect(() => {
    if (path) labels?.set(path, label);
    return () => void labels?.delete(path);
  }, [labels, path, label]);
  const error = given ?? (path && labels ? messageAt(problems, path, labels) : undefined);
  return (
    <div className="field">
      <div className="field-label">
        <label htmlFor={id}>{label}</label>
        {mark}
      </div>
      {children({ id, "aria-describedby": `${id}-about`, "aria-invalid": Boolean(error) })}
      <div id={`${id}-about`} className={error ? "field-error" : "field-help"}>
        {error || help}
      </div>
    </div>
  );
}

type InputProps = Omit<ComponentProps<"input">, "onChange" | "children"> & {
  onChange: (text: string) => void;
};

export function TextField({
  label,
  path,
  help,
  error,
  mark,
  onChange,
  className = "",
  ...given
}: Labelled & InputProps) {
  // A browser's own field for numbers drops the comma of 0,5 as it is typed, and so takes 5.
  const { type, min, max, step, ...others } = given;
  const whole = step !== "any";
  const problem = type === "number" ? problemOf(String(given.value ?? ""), { min, max, whole }) : undefined;
  const asNumber: ComponentProps<"input"> = {
    inputMode: whole && Number(min) >= 0 ? "numeric" : undefined,
    ref: (element) => element?.setCustomValidity(problem ?? ""),
  };
  const input = type === "number" ? { ...others, ...asNumber } : given;
  return (
    <Field label={label} path={path} help={help} error={problem ?? error} mark={mark}>
      {(control) => (
        <input
          className={`input ${className}`}
          autoComplete="off"
          spellCheck={false}
          onChange={(event) => onChange(event.target.value)}
          {...control}
          {...input}
        />
      )}
    </Field>
  );
}

export function CountField(props: Labelled & InputProps) {
  return <TextField type="number" min={1} required {...props} />;
}

type AreaProps = Omit<ComponentProps<"textarea">, "onChange"> & Pick<InputProps, "onChange">;

export function TextAreaField({
  label,
  path,
  help,
  error,
  onChange,
  className = "",
  ...area
}: Labelled & AreaProps) {
  return (
    <Field label={label} path={path} help={help} error={error}>
      {(control) => (
        <textarea
          className={`input ${className}`}
          onChange={(event) => onChange(event.target.value)}
          {...control}
          {...area}
        />
      )}
    </Field>
  );
}

/** A form's texts, and a function that gives each field its share of them. With `key`, the tab keeps them. */
export function useTexts<Path extends string>(initial: Record<Path, string>, key?: string) {
  const [texts, setTexts] = useState(() => ({ ...initial, ...(key ? recall<typeof initial>(key) : {}) }));
  function change(next: typeof texts) {
    if (key) remember(key, next);
    setTexts(next);
  }
  const bound = (path: Path) => ({
    path,
    value: texts[path],
    onChange: (text: string) => change({ ...texts, [path]: text }),
  });
  return [texts, bound] as const;
}

export type Options<T extends string> = readonly (readonly [value: T, label: string])[];

interface Choice<T extends string> {
  value: T;
  options: Options<T>;
  onChange: (value: T) => void;
}

export function Select<T extends string>({
  options,
  onChange,
  ...select
}: Choice<T> & Omit<ComponentProps<"select">, keyof Choice<T>>) {
  return (
    <select className="input" onChange={(event) => onChange(event.target.value as T)} {...select}>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function SelectField<T extends string>({ value, options, onChange, ...field }: Labelled & Choice<T>) {
  return (
    <Field {...field}>
      {(control) => <Select value={value} options={options} onChange={onChange} {...control} />}
    </Field>
  );
}

export function Segmented<T extends string>({
  label,
  value,
  options,
  barred = [],
  onChange,
}: Choice<T> & {
  label: string;
  /** Options that cannot be had. Choosing one is still possible, for the page to say why. */
  barred?: readonly T[];
}) {
  return (
    <fieldset className="segmented" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {barred.includes(option) && <Ban role="img" aria-label="Not available:" />}
          {text}
        </button>
      ))}
    </fieldset>
  );
}

interface CheckboxProps {
  label: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
  className?: string;
}

export function Checkbox({ label, checked, onChange, className = "row nowrap" }: CheckboxProps) {
  return (
    <label className={className}>
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.target.checked)} />
      {label}
    </label>
  );
}

interface SearchBoxProps {
  label: string;
  value: string;
  onChange: (text: string) => void;
}

/** The page's search field: "/" focuses it, and `onChange` waits for a pause in typing. */
export function SearchBox({ label, value, onChange }: SearchBoxProps) {
  const ref = useRef<HTMLInputElement>(null);
  const timer = useRef<number>(undefined);
  const [text, setText] = useState(value);
  useEffect(() => {
    if (document.activeElement !== ref.current) setText(value);
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);
  useHotkeys((key) => {
    if (key === "/") ref.current?.focus();
    return key === "/";
  });
  return (
    <div className="search">
      <Search />
      <input
        ref={ref}
        type="search"
        className="input"
        aria-label={label}
        placeholder={label}
        value={text}
        onChange={({ target: { value: typed } }) => {
          setText(typed);
          clearTimeout(timer.current);
          timer.current = window.setTimeout(() => onChange(typed), 150);
        }}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}
