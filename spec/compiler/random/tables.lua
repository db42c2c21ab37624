-- The grammar of everyday Lua, for functions with the arguments and results of numbers.lua's.
--
--   T  a record { n = integer, w = float }, which may have a `link` to another
--   M  such a record, or nil            K  a captured record, which is only read
--   L  a list of 1 to 6 integers        P  such a list of records
--   V  an object with operators         S  a string
--   X  a small integer or float         C  a closure from an integer to an integer
local numbers = require "spec.compiler.random.numbers"
local words = require("spec.compiler.random.writer").words

local tables = { write = numbers.write, plainness = 3, simple = {}, compound = {} }

tables.kinds = words "integer; record; record; maybe; list; records; vector; text; mixed; closure"
tables.letters = setmetatable({
  T = "record",
  M = "maybe",
  K = "known",
  L = "list",
  P = "records",
  V = "vector",
  S = "text",
  X = "mixed",
  C = "closure",
}, { __index = numbers.letters })

tables.prelude = numbers.prelude
  .. [[

local Vec = {}
Vec.__index = Vec
local function vec(p, q) return setmetatable({ p = p, q = q }, Vec) end
function Vec.__add(u, v) return vec(u.p + v.p, u.q + v.q) end
function Vec.__mul(u, v)
  if type(u) == "number" then u, v = v, u end
  return type(v) == "number" and vec(u.p * v, u.q * v) or vec(u.p * v.p, u.q * v.q)
end
function Vec.__unm(u) return vec(-u.p, -u.q) end
function Vec.__eq(u, v) return u.p == v.p end
function Vec.__lt(u, v) return u.q < v.q end
function Vec.__le(u, v) return u.q <= v.q end
function Vec.__len(u) return u.p ~ u.q end
function Vec.__call(u, k) return u.p * k + u.q end
function Vec:scale(k) self.p, self.q = self.q * k, self.p + 1 return self end
local Defaults = { __index = { n = 11, w = 0.25 } }
local Computed =
  { __index = function(_, key) return key == "n" and 5 or key == "w" and 1.5 or nil end }
local primes, weights = { 2, 3, 5, 7, 11 }, { red = 1, green = 20, blue = 300 }
local names, grid, blend =
  { "red", "green", "blue" }, { { 1, 2 }, { 3 }, { 4, 5, 6 } }, { 1, 2.5, -3 }
local scene = { { n = 1, w = 0.5, name = "red" }, { n = -4, w = 2.0, name = "blue", extra = 9 } }
scene[3] = { n = 6, w = -1.0, name = "green", link = scene[1] }
local steps = { function(k) return k + 1 end, function(k) return k * 3 end, math.abs }
local function at(list, k) return list[k % #list + 1] end
local function pick(c, u, v) if c then return u end return v end
local function bump(t, k) t.n = t.n * 3 + k return t end
local function exchange(t, u) t.n, u.n = u.n + 1, t.n return t.n end
local function copy(list) local new = {} for k, v in ipairs(list) do new[k] = v end return new end
local function filled(n, k) local new = {} for j = 1, n % 4 + 1 do new[j] = j * k end return new end
local function counter(n) return function(k) n = n + k return n end end
local function holder(t) return function(k) t.n = t.n + k return t.n end end
local function upto(n) local k = 0 return function() k = k + 1 if k <= n then return k end end end
local function sum(...)
  local s = 0 for k = 1, select("#", ...) do s = s * 2 + select(k, ...) end return s end
local function several(c, k) if c then return k, 2, 3 end return k end
local function gcd(p, q) if q == 0 then return p end return gcd(q, p % q) end
local function turn(k, t, u) if k <= 0 then return t end return turn(k - 1, u, bump(t, k)) end
local function power(k, n) if n == 0 then return 1 end return k * power(k, n - 1) end
local function chain(t)
  local s = 0 for _ = 1, 4 do s, t = s * 5 + t.n, t.link if not t then break end end return s end
local function total(list)
  local s = 0
  for k, v in ipairs(list) do s = s * 7 + k + (type(v) == "table" and v.n or v) end
  return s end
local function fields(t) local s = 0 for k, v in pairs(t) do s = s + #k * v end return s end]]

tables.literals = setmetatable({
  record = words "({ n = i, w = 0.5 }); ({ n = 2, w = x }); ({ n = a, w = -1.0 })",
  maybe = { "nil" },
  known = words "scene[1]; scene[3]",
  list = words "({ i }); ({ 1, a, 3 })",
  records = words "({ { n = i, w = 1.0 } }); ({ { n = 1, w = x }, { n = a, w = 2.0 } })",
  vector = words "vec(1, i); vec(a, 2)",
  text = words "('red'); ('green'); names[3]",
  mixed = words "0; 2; (-3); 0.5; 2.0; (i % 3)",
  closure = words "steps[1]; counter(i)",
}, { __index = numbers.literals })

tables.risky = setmetatable({
  integer = words [[pick(i ~= 9, T).n; (L[I % 4] + 0); (at(scene, i).extra + 1); (X | 0);
    assert(M, 'no record').n]],
}, { __index = numbers.risky })

-- A fifth of the integers' and floats' templates are those of plain numbers.
tables.expressions = {
  integer = words [[
    (I + I); (I * I); (I % 7); (I ~ I); (B and I or I); data.ints[i]; data.small[R];
    T.n; T.n; (M or T).n; K.n; (K.extra or I); (K.link or K).n; chain(T); chain(K); exchange(T, T);
    (#L); L[1]; at(L, I); (L[I % 8] or I); total(L); total(P); at(P, I).n; (#P); (L[X] or 0);
    V.p; (#V); V(I); (#S); S:byte(I % 3 + 1); weights[S]; at(primes, I); at(at(grid, I), I);
    (primes[I % 9] or I); total(primes); total(scene); fields(weights); fields({ u = I, vv = I });
    math.floor(X); (math.tointeger(X) or I); C(I); at(steps, I)(I); sum(I, I, I); sum();
    sum(table.unpack({ I, I })); select('#', several(B, I)); select(-1, I, I); table.pack(I, I).n;
    gcd(I % 50, I % 9); power(I, 3); (rawget(T, 'n') or I); T[pick(B, 'n', 'n')];
    ({ red = I, green = 2, blue = I })[S]; (select(2, several(B, I)) or I)]],
  float = words "(F + N); (F * N); (N / N); (B and F or F); T.w; K.w; (X + 0.0); (M or T).w",
  boolean = words [[
    (I < I); (N <= N); (I % 2 == 0); (i % 3 == 1); (i > 8); (not B); (B and B); (B or B); (T == T);
    (T ~= M); (M == nil); (not M); (M == M); (L == L); (K == K); (T.link == T); (at(P, I) == T);
    (V == V); (V < V); (V >= V); rawequal(V, V); (S == S); (S ~= 'red'); (S < S); (X < X); (X == X);
    (X <= N); (type(M) == 'table'); (getmetatable(T) == Defaults);
    (type(pick(B, I, S)) == 'number')]],
  record = words [[
    ({ n = I, w = F }); ({ n = I, w = F, link = M }); (B and T or T); pick(B, T, T); (M or T);
    (T.link or T); bump(T, I); at(P, I); P[1]; turn(I % 4, T, T); ({ inner = T }).inner;
    setmetatable({ n = I }, Defaults); setmetatable({ w = F }, Computed); select(2, T, T)]],
  maybe = words "T; (B and T or nil); T.link; P[I % 4]; pick(B, M, M); (M and T)",
  known = words "at(scene, I); (K.link or K); pick(B, K, K)",
  list = words [[({ I, I }); copy(L); filled(I, I); (B and L or L); copy(primes);
    ({ several(B, I) })]],
  records = words "({ T }); ({ T, T, T }); copy(P); pick(B, P, P)",
  vector = words "vec(I, I); (V + V); (V * I); (I * V); (V * V); (- V); V:scale(I); pick(B, V, V)",
  text = words "(B and S or S); at(names, I); K.name",
  mixed = words [[
    (B and I % 9 or X); (B and X or I % 16 / 4); ((X + X) % 64); (X * X % 32); (X // 2); (- X);
    math.abs(X); math.max(X, X); math.min(X, 1); at(blend, I); ((X - 1) % 5); math.fmod(X, 3)]],
  closure = words "counter(I); holder(T); pick(B, C, C); at(steps, I)",
}

local CHANGES = words [[
  T.n = I; T.n = T.n + 1; T.w = F; T.link = M; T.link = T; bump(T, I); T.n, T.n = I, I; V:scale(I);
  V.q = I; L[1] = I; P[1] = T; at(P, I).n = I; a = a ~ C(I); setmetatable(T, Defaults);
  do local list = L list[I % #list + 1] = I end; do local list = P list[I % #list + 1] = T end;
  do local list = L if #list < 6 then list[#list + 1] = I end end;
  do local list = P if #list < 6 then table.insert(list, T) end end;
  do local list = L if #list > 1 then a = a + table.remove(list) end end;
  do local list = P if #list > 1 then list[#list] = nil end end;
  do local maybe = M if maybe then maybe.n = maybe.n ~ I end end]]

local FAILURES =
  words "assert(B or B or B, 'it is false'); if B and B and B then error('bad ' .. i) end"

local OBSERVED = {
  record = "chain(%s)",
  maybe = "(%s or scene[1]).n",
  list = "total(%s)",
  records = "total(%s)",
  vector = "#%s",
  text = "#%s",
  mixed = "math.floor(%s * 4)",
  closure = "%s(1)",
}

local simple, compound = tables.simple, tables.compound
for name, statement in pairs(numbers.compound) do
  compound[name] = statement
end
simple.declare, simple.call, simple.leave =
  numbers.simple.declare, numbers.simple.call, numbers.simple.leave

local function any_target(self)
  local variable = self:pick(self.scope)
  if variable.is_fixed or variable.kind == "function" then return "a", "integer" end
  return variable.name, variable.kind
end

function simple.assign(self)
  local name, kind = any_target(self)
  self:line("%s = %s", name, self:expression(kind, 2))
end

function simple.rotate(self)
  local name, kind = any_target(self)
  local other = self:target(kind)
  self:line("%s, %s = %s, %s", name, other, self:expression(kind, 1), name)
end

function simple.change(self) self:line((self:expand(self:pick(CHANGES), 1))) end

-- A statement is picked by its name, so more names make it likelier.
simple.change_too, simple.change_also, simple.assign_too =
  simple.change, simple.change, simple.assign

function simple.fail(self) self:line(self:random(4) == 1 and self:pick(FAILURES) or "a = a + I") end

local ITERATIONS = {
  { "_, %s in ipairs(L)", "integer" },
  { "_, %s in ipairs(P)", "record" },
  { "_, %s in ipairs(scene)", "known" },
  { "_, %s in ipairs(names)", "text" },
  { "_, %s in pairs(copy(L))", "integer" },
  { "%s in upto(I %% 4)", "integer" },
}

function compound.generic_for(self, depth)
  local iteration, name = self:pick(ITERATIONS), self:fresh_name()
  self:line("for %s do", iteration[1]:format(name))
  self:loop_body(depth, function() self:declare(iteration[2], name) end)
  self:line "end"
end

function compound.capture(self)
  local name = self:fresh_name()
  self:line("local %s = function(k)", name)
  self:scoped(function()
    self:declare("integer", "k")
    simple.assign(self)
    simple.change(self)
    self:line "return k + I end"
  end)
  self:declare("closure", name, true)
end

function tables.open(self, depth)
  for _ = 1, 2 * depth do
    simple.declare(self)
  end
end

-- Some locals are left alone, since a table whose other names are dead is handled differently.
function tables.close(self)
  for _, variable in ipairs(self.scope) do
    local observed = OBSERVED[variable.kind]
    if observed and self:random(3) == 1 then
      self:line("a = a * 31 + %s", observed:format(variable.name))
    end
  end
end

return tables
