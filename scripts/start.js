// npm runs scripts in the checkout; the folder that the user typed the command in is INIT_CWD.
if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
await import("../dist/kitbag.cjs");
