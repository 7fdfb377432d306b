/** Forms that keep what was typed: where one comes back, its fields show what was sent in place of their own values. */
import { type Child, createContext, useContext } from "hono/jsx";
import { SHORTEST_PASSWORD } from "../registry/passwords.ts";
import type { Sent } from "./page.ts";
import type { Element } from "./parts.tsx";

export const SentForm = createContext<Sent | undefined>(undefined);
const Typed = createContext<URLSearchParams | undefined>(undefined);

interface Action {
  readonly do: string;
  /** What it is about, where a page has the same form for many things. */
  readonly of?: string;
}

function typedInto(action: Action): URLSearchParams | undefined {
  const typed = useContext(SentForm)?.typed;
  return typed?.get("do") === action.do && typed.get("of") === (action.of ?? null) ? typed : undefined;
}

export function Form(
  props: Action & { to?: string; class?: string; hasFiles?: boolean; children: Child },
): Element {
  return (
    <form
      method="post"
      action={props.to}
      class={props.class}
      enctype={props.hasFiles ? "multipart/form-data" : undefined}
    >
      <input type="hidden" name="do" value={props.do} />
      {props.of !== undefined && <input type="hidden" name="of" value={props.of} />}
      <Typed.Provider value={typedInto(props)}>{props.children}</Typed.Provider>
    </form>
  );
}

/** A form that is folded away until it is asked for, or has failed. */
export function FoldedForm(
  props: Action & { summary: Child; isDangerous?: boolean; children: Child },
): Element {
  return (
    <details class={props.isDangerous ? "folded danger" : "folded"} open={typedInto(props) !== undefined}>
      <summary>{props.summary}</summary>
      <Form do={props.do} of={props.of} class="stack">
        {props.children}
      </Form>
    </details>
  );
}

/** A form that is just a button. */
export function Act(
  props: Action & { id?: string; label?: string; disabled?: boolean; children: Child },
): Element {
  return (
    <Form do={props.do} of={props.of} class="act">
      <button type="submit" id={props.id} class="small" aria-label={props.label} disabled={props.disabled}>
        {props.children}
      </button>
    </Form>
  );
}

export function Submit({ isDangerous, children }: { isDangerous?: boolean; children: Child }): Element {
  return (
    <button type="submit" class={isDangerous ? "danger" : "primary"}>
      {children}
    </button>
  );
}

interface Labelled {
  readonly label: string;
  readonly name: string;
  readonly value?: string;
  readonly hint?: string;
}

const valueFor = ({ name, value }: Pick<Labelled, "name" | "value">): string | undefined =>
  useContext(Typed)?.get(name) ?? value;

function Label({ label, hint, children }: Labelled & { children: Child }): Element {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is its child
    <label class="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Input(
  props: Labelled & {
    isOptional?: boolean;
    type?: "password";
    autocomplete?: string;
    minlength?: number;
    readonly?: boolean;
    placeholder?: string;
  },
): Element {
  const { name, type, autocomplete = "off", minlength, readonly, placeholder } = props;
  return (
    <Label {...props}>
      <input
        {...{ name, type, autocomplete, minlength, readonly, placeholder }}
        value={type === "password" ? undefined : valueFor(props)}
        required={!props.isOptional}
      />
    </Label>
  );
}

export function Hidden(props: { name: string; value: string }): Element {
  return <input type="hidden" name={props.name} value={valueFor(props)} />;
}

export function TextArea(props: Labelled & { rows: number; class?: string }): Element {
  return (
    <Label {...props}>
      {/* A browser drops the first line end. */}
      <textarea
        name={props.name}
        rows={props.rows}
        class={props.class}
      >{`\n${valueFor(props) ?? ""}`}</textarea>
    </Label>
  );
}

export type Options = readonly (readonly [value: string, text: string])[];

export function Select(props: Labelled & { options: Options }): Element {
  const chosen = valueFor(props);
  return (
    <Label {...props}>
      <select name={props.name}>
        {props.options.map(([value, text]) => (
          <option value={value} selected={value === chosen}>
            {text}
          </option>
        ))}
      </select>
    </Label>
  );
}

export function Choices(props: {
  legend: string;
  name: string;
  type: "radio" | "checkbox";
  options: readonly (readonly [value: string, text: string, about: string])[];
  chosen: readonly string[];
}): Element {
  const chosen = useContext(Typed)?.getAll(props.name) ?? props.chosen;
  return (
    <fieldset>
      <legend>{props.legend}</legend>
      {props.options.map(([value, text, about]) => (
        <label class="choice">
          <input type={props.type} name={props.name} value={value} checked={chosen.includes(value)} />
          <span>
            {text} <small>{about}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

export function NewPassword({ name, label }: Labelled): Element {
  return (
    <Input
      label={label}
      name={name}
      type="password"
      autocomplete="new-password"
      minlength={SHORTEST_PASSWORD}
      hint={`At least ${SHORTEST_PASSWORD} characters.`}
    />
  );
}
