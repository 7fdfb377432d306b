import { text } from "node:stream/consumers";

const response = await fetch(process.env.WEBHOOK_URL, {
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify({ text: (await text(process.stdin)).trim() }),
});
if (!response.ok) throw new Error(`the webhook answered ${response.status}`);
