/** Gives the CommonJS proxy agents named exports in a chunk that loads only behind a proxy. */
export { HttpProxyAgent } from "http-proxy-agent";
export { HttpsProxyAgent } from "https-proxy-agent";
