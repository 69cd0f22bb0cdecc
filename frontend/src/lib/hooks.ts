import { type UseMutationOptions, useMutation } from "@tanstack/react-query";
import { type RefObject, useEffect, useEffectEvent, useRef, useState } from "react";

/** A form's request, which shows its own error. After `send`, only a failure lets it be sent again. */
export function useSendOnce<Answer, Variables = void>(options: UseMutationOptions<Answer, Error, Variables>) {
  // `isPending` comes a render too late for a second Enter.
  const sent = useRef(false);
  const mutation = useMutation({ ...options, meta: { showsError: true } });
  function send(variables: Variables) {
    if (sent.current) return;
    sent.current = true;
    mutation.mutate(variables, {
      onError() {
        sent.current = false;
      },
    });
  }
  return { ...mutation, send };
}

/** `value`, once it has stopped changing for `delay` milliseconds. */
export function useSettled<T>(value: T, delay: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delay);
    return () => clearTimeout(timer);
  }, [value, delay]);
  return settled;
}

/** Whether the element is on screen or nearly so. */
export function useInView(ref: RefObject<Element | null>): boolean {
  const [inView, setInView] = useState(false);
  useEffect(() => {
    if (!ref.current) return;
    const observer = new IntersectionObserver(
      (entries) => setInView(entries.at(-1)?.isIntersecting ?? false),
      {
        rootMargin: "120px",
      },
    );
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [ref]);
  return inView;
}

export function useWidth(ref: RefObject<Element | null>): number {
  const [width, setWidth] = useState(0);
  useEffect(() => {
    if (!ref.current) return;
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [ref]);
  return width;
}

/** Calls `onKey` for plain keys pressed outside fields, menus and dialogs. It returns whether it used the key. */
export function useHotkeys(onKey: (key: string) => boolean): void {
  const handle = useEffectEvent((event: KeyboardEvent) => {
    const busy = "input:not([type=checkbox]), textarea, select, dialog, [role=menu], [role=dialog]";
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (event.target instanceof Element && event.target.closest(busy)) return;
    if (onKey(event.key)) event.preventDefault();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => handle(event);
    window.addEventListener("keydown", listener);
    return () => window.removeEventListener("keydown", listener);
  }, []);
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · rldeck`;
  }, [title]);
}
