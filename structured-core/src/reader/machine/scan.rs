//! JSON's grammar, as a loop that can stop after any byte.

use super::{Frame, MAX_BLANK_RUN, Machine, State};
use crate::json::lex::{self, Halt};
use crate::json::{Tag, Token};
use crate::schema::{Field, Graph};

/// The machine at work on one text. It is a local, so that its fields can live in registers.
pub(super) struct Scan<'a> {
    pub machine: &'a mut Machine,
    pub graph: &'a Graph,
    pub text: &'a str,
    /// The fields of the innermost object, if it is on the fast path.
    pub fields: &'a [Field],
    at: usize,
    /// No more text will come.
    is_final: bool,
}

#[inline(never)]
pub(super) fn run(machine: &mut Machine, graph: &Graph, text: &str, is_final: bool) -> Result<(), Halt> {
    let at = machine.position;
    let fields = machine.frame.fields(graph);
    let mut scan = Scan { machine, graph, text, fields, at, is_final };
    let result = scan.steps();
    scan.machine.position = scan.at;
    result
}

/// Each step reads on to where the next value starts, and says whether there is one.
type HasValue = Result<bool, Halt>;

impl Scan<'_> {
    #[inline(always)]
    fn steps(&mut self) -> Result<(), Halt> {
        let mut has_value = self.resume()?;
        while has_value {
            let is_container = self.value()?;
            has_value = self.between_values(is_container)?;
        }
        self.machine.state = State::Done;
        Ok(())
    }

    /// Goes on from where the last text ran out.
    #[inline(always)]
    fn resume(&mut self) -> HasValue {
        match self.machine.state {
            State::Done => Ok(false),
            State::Value => Ok(true),
            State::Key => self.key(),
            State::Colon => self.colon(),
            State::RestOfKey => {
                self.rest_of_string(self.at, State::RestOfKey)?;
                self.after_key()
            }
            state @ (State::First | State::Separator | State::RestOfString) => {
                if state == State::RestOfString {
                    self.machine.tape.tokens.pop();
                    self.rest_of_string(self.at, state).map(|bytes| self.check_string(bytes))?;
                }
                self.between_values(state == State::First)
            }
        }
    }

    /// The next byte that is not white space, or 0 if there is none to read.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        let bytes = self.text.as_bytes();
        match bytes.get(self.at) {
            Some(&byte) if byte > b' ' => byte,
            _ => self.machine.skip_blank(bytes, self.at).map_or(0, |end| {
                self.at = end;
                bytes.get(end).copied().unwrap_or(0)
            }),
        }
    }

    /// Stops in `state`, where the next byte is not the `expected` one.
    #[inline(always)]
    fn halt(&mut self, state: State, expected: &'static &'static str) -> HasValue {
        self.machine.state = state;
        if self.machine.blank_run.len() > MAX_BLANK_RUN {
            Err(Halt::TooBlank)
        } else if self.at >= self.text.len() {
            Err(Halt::EndOfText)
        } else {
            Err(Halt::Expected(expected))
        }
    }

    /// Reads closing brackets, a comma and a key. `is_first` if a container has just opened.
    #[inline(always)]
    fn between_values(&mut self, mut is_first: bool) -> HasValue {
        let closer = loop {
            let closer = self.machine.frame.closer;
            if closer == Frame::DOCUMENT.closer {
                return Ok(false);
            }
            match self.peek() {
                b',' if !is_first => {
                    self.at += 1;
                    break closer;
                }
                byte if byte == closer => self.close(),
                0 if is_first => return self.halt(State::First, &"a value"),
                _ if is_first => break closer,
                _ => return self.halt(State::Separator, if closer == b'}' { &"`,` or `}`" } else { &"`,` or `]`" }),
            }
            is_first = false;
        };
        if closer == b'}' {
            return self.key();
        }
        self.machine.expect_item(self.graph);
        Ok(true)
    }

    #[inline(always)]
    fn key(&mut self) -> HasValue {
        if self.peek() != b'"' {
            return self.halt(State::Key, &"a key in double quotes");
        }
        let start = self.at + 1;
        if let Some(length) = self.machine.guess_key(self.fields, self.text.as_bytes().get(start..).unwrap_or_default())
        {
            self.machine.tape.tokens.push(Token::pair(Tag::Text, self.at, start, start + length));
            self.at = start + length + 2;
            return Ok(true);
        }
        self.string(State::RestOfKey)?;
        self.after_key()
    }

    #[inline(always)]
    fn after_key(&mut self) -> HasValue {
        self.fields = self.machine.look_up_key(self.graph, self.text);
        self.colon()
    }

    #[inline(always)]
    fn colon(&mut self) -> HasValue {
        if self.peek() != b':' {
            return self.halt(State::Colon, &"`:` after the key");
        }
        self.at += 1;
        Ok(true)
    }

    /// Reads a scalar, or opens a container and says so.
    #[inline(always)]
    fn value(&mut self) -> Result<bool, Halt> {
        let byte = self.peek();
        let at = self.at;
        let bytes = self.text.as_bytes();
        if byte == b'"' {
            self.string(State::RestOfString).map(|bytes| self.check_string(bytes))?;
            return Ok(false);
        }
        // Any other value that the text cuts short is read again from its start.
        self.machine.state = State::Value;
        if byte.is_ascii_digit() || byte == b'-' {
            if let Some((token, end)) = lex::plain_number(bytes, at) {
                self.scalar(token, end);
            } else {
                let (token, end) = lex::number(self.text, at, self.is_final)?;
                self.scalar(token, end);
            }
        } else if byte == b'{' || byte == b'[' {
            return self.open(byte).map(|()| true);
        } else if byte == 0 {
            return self.halt(State::Value, &"a value");
        } else {
            let (tag, length) = lex::literal(bytes.get(at..).unwrap_or_default())?;
            self.scalar(Token::new(tag, at, 0), at + length);
        }
        Ok(false)
    }

    #[inline(always)]
    fn scalar(&mut self, token: Token, end: usize) {
        self.machine.tape.tokens.push(token);
        self.check_scalar(token);
        self.at = end;
    }

    /// Puts the string whose quote is next on the tape and gives its size, or stops in `state`.
    #[inline(always)]
    fn string(&mut self, state: State) -> Result<usize, Halt> {
        let quote = self.at;
        let bytes = self.text.as_bytes();
        let end = lex::plain_end(bytes, quote + 1);
        if bytes.get(end) != Some(&b'"') {
            self.machine.open_string(quote);
            return self.rest_of_string(end, state);
        }
        self.machine.tape.tokens.push(Token::pair(Tag::Text, quote, quote + 1, end));
        self.at = end + 1;
        Ok(end - quote - 1)
    }

    /// [`string`](Self::string), for one that has begun.
    #[inline(always)]
    fn rest_of_string(&mut self, from: usize, state: State) -> Result<usize, Halt> {
        self.machine.state = state;
        let result = self.machine.read_string(self.text, from);
        self.at = self.machine.position;
        result?;
        self.at += 1;
        let token = self.machine.string_so_far();
        self.machine.tape.tokens.push(token);
        Ok(token.high() - token.low())
    }

    #[inline(always)]
    fn open(&mut self, opener: u8) -> Result<(), Halt> {
        let machine = &mut *self.machine;
        if machine.outer.len() >= machine.options.limits.depth() {
            return Err(Halt::TooDeep);
        }
        // The count of a frame cannot change while another is inside it, so a pause need not look at the outer ones.
        machine.tape.count(machine.frame.token as usize, machine.frame.count as usize);
        machine.outer.push(machine.frame);
        let (tag, closer) = if opener == b'{' { (Tag::Object, b'}') } else { (Tag::Array, b']') };
        machine.frame = Frame { closer, token: machine.tape.tokens.len() as u32, ..Frame::DOCUMENT };
        machine.tape.tokens.push(Token::open(tag, self.at));
        self.fields = machine.enter_container(self.graph);
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self) {
        let machine = &mut *self.machine;
        machine.tape.close(machine.frame.token as usize, machine.frame.count as usize);
        machine.check_container(self.graph, self.text);
        machine.frame = machine.outer.pop().unwrap_or(Frame::DOCUMENT);
        self.fields = machine.frame.fields(self.graph);
        self.at += 1;
    }
}
