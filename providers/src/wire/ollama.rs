//! Ollama's own chat API.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use structured_core::provider::{Format, Profile, ProviderError, Request, Stop};
use structured_core::{Dialect, Mode};

use super::conversation::{Conversation, Media, base64, role_name};
use super::draft::{Draft, ToolCall, Turn, append, usage};
use super::json::{Json, object};
use super::{Auth, Framing, Home, Service, TOOL_DESCRIPTION, Target, Wire};

pub(super) const SERVICE: Service = Service {
    name: "ollama",
    home: Home::SelfHosted {
        port: 11434,
        command: "ollama serve",
        context_setting: "`num_ctx` in the `options` body field or the server's OLLAMA_CONTEXT_LENGTH",
    },
    url_variable: "OLLAMA_HOST",
    version_path: "/api",
    key_variables: &["OLLAMA_API_KEY"],
    auth: Auth::Bearer,
    wire: Ollama::for_model,
};

struct Ollama {
    model: String,
}

impl Ollama {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Wire> {
        // Cloud models have no structured output, and no model can be made to call a tool.
        profile.modes = if target.model.ends_with("-cloud") || target.model.ends_with(":cloud") {
            vec![Mode::Prompt, Mode::Tool]
        } else {
            vec![Mode::Native, Mode::Json, Mode::Prompt, Mode::Tool]
        };
        profile.dialect = Dialect::LLAMA_CPP;
        Box::new(Self { model: target.model.into() })
    }
}

impl Wire for Ollama {
    fn endpoint(&self, _stream: bool) -> String {
        "/chat".into()
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let conversation = Conversation::of(request, Media::Images)?;
        let messages = conversation.messages.iter().map(|message| {
            let images = message.attachments.iter().map(base64).collect::<Json>().unless_empty();
            object! { "role": role_name(message.role), "content": &message.content, "images": images }
        });
        let repair = conversation.repair.into_iter().flat_map(|(turn, feedback)| repair(turn, feedback));

        let Format { mode, name, schema, .. } = &request.format;
        let options = object! { "num_predict": request.max_output_tokens, "temperature": request.temperature };
        Ok(object! {
            "model": &self.model,
            "messages": messages.chain(repair).collect::<Json>(),
            "format": match mode {
                Mode::Native => Json::from(&**schema),
                Mode::Json => "json".into(),
                _ => Json::Absent,
            },
            "tools": (*mode == Mode::Tool).then(|| [object! {
                "type": "function",
                "function": object! { "name": name, "description": TOOL_DESCRIPTION, "parameters": &**schema },
            }]),
            "options": options.unless_empty(),
            // Left to itself, Ollama drops part of a prompt that outgrows the context, before or during the reply.
            "truncate": false,
            "shift": false,
            "stream": stream,
        })
    }

    fn read_reply(&self, body: &str, draft: &mut Draft) -> serde_json::Result<()> {
        let response: Response = serde_json::from_str(body)?;
        let Message { content, thinking, tool_calls } = response.message.unwrap_or_default();
        draft.add_text(content);
        append(&mut draft.reasoning, thinking);
        for Call { function: Function { name, arguments } } in tool_calls.into_iter().flatten() {
            draft.add_call(ToolCall { name, arguments: arguments.get().to_owned(), ..ToolCall::default() });
        }
        draft.error = response.error;
        draft.closed = response.done;
        draft.usage = usage(response.prompt_eval_count, response.eval_count, None, None);
        draft.stop_for(response.done_reason, |reason| match reason {
            "stop" => Some(Stop::Complete),
            "length" => Some(Stop::Truncated),
            _ => None,
        });
        Ok(())
    }
}

/// The failed turn, then an answer to each of its calls.
fn repair(turn: Turn, feedback: &str) -> impl Iterator<Item = Json<'_>> {
    let calls = turn.calls.iter().map(|call| {
        object! { "function": object! { "name": call.name.clone(), "arguments": call.arguments_value() } }
    });
    let failed = object! {
        "role": "assistant",
        "content": turn.text,
        "thinking": Json::from(turn.reasoning).unless_empty(),
        "tool_calls": calls.collect::<Json>(),
    };
    let answers =
        turn.calls.into_iter().map(move |call| object! { "role": "tool", "tool_name": call.name, "content": feedback });
    std::iter::once(failed).chain(answers)
}

/// A whole response, or one line of a stream.
#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(default)]
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Message<'a> {
    content: Option<String>,
    thinking: Option<String>,
    #[serde(borrow)]
    tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    #[serde(borrow)]
    function: Function<'a>,
}

#[derive(Deserialize)]
struct Function<'a> {
    name: String,
    #[serde(borrow)]
    arguments: &'a RawValue,
}
