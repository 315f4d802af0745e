CREATE TABLE public.abreast_segments (
    stream text NOT NULL,
    segment bigint NOT NULL,
    talk text NOT NULL,
    channel text,
    start double precision NOT NULL,
    "end" double precision NOT NULL,
    word_times json NOT NULL,
    speaker text,
    language text NOT NULL,
    source text NOT NULL,
    is_cut boolean NOT NULL,
    is_corrected boolean NOT NULL
);
CREATE TABLE public.abreast_talks (
    id text NOT NULL,
    owner text NOT NULL,
    channel text,
    began double precision NOT NULL,
    updated double precision NOT NULL,
    is_deleted boolean NOT NULL
);
CREATE TABLE public.abreast_translations (
    talk text NOT NULL,
    stream text NOT NULL,
    segment bigint NOT NULL,
    language text NOT NULL,
    text text NOT NULL
);
CREATE TABLE public.abreast_version (
    version integer NOT NULL
);
CREATE SEQUENCE public.abreast_version_version_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.abreast_version_version_seq OWNED BY public.abreast_version.version;
ALTER TABLE ONLY public.abreast_version ALTER COLUMN version SET DEFAULT nextval('public.abreast_version_version_seq'::regclass);
INSERT INTO public.abreast_segments VALUES ('54260bf1', 0, '1a967a61bcd9a6571a772349', NULL, 1, 2, '[[1.0, 2.0]]', NULL, 'en', 'One.', false, false);
INSERT INTO public.abreast_segments VALUES ('54260bf1', 1, '1a967a61bcd9a6571a772349', NULL, 3, 4, '[[3.0, 4.0]]', NULL, 'en', 'Two.', false, false);
INSERT INTO public.abreast_segments VALUES ('66642980', 0, '008f8cb4c168aca11b60f4dd', 'Hall', 1, 3, '[[1.0, 1.4], [1.4, 2.1], [2.1, 2.3], [2.3, 2.6], [2.6, 3.0]]', 'Host', 'en', 'Good morning to you all.', false, false);
INSERT INTO public.abreast_segments VALUES ('66642980', 3, '008f8cb4c168aca11b60f4dd', 'Hall', 10, 13.5, '[[10.0, 10.14], [10.14, 10.98], [10.98, 11.4], [11.4, 11.82], [11.82, 12.38], [12.38, 13.08], [13.08, 13.22], [13.22, 13.5]]', 'Host', 'en', 'A ticket for the café costs 5 €.', false, false);
INSERT INTO public.abreast_segments VALUES ('66642980', 1, '008f8cb4c168aca11b60f4dd', 'Hall', 4, 6, '[[4.0, 4.375], [4.375, 5.0], [5.0, 5.25], [5.25, 6.0]]', 'Host', 'en', 'The house is small.', false, true);
INSERT INTO public.abreast_segments VALUES ('66642980', 2, '008f8cb4c168aca11b60f4dd', 'Hall', 7, 9, '[[7.0, 7.421], [7.421, 7.632], [7.632, 7.947], [7.947, 8.263], [8.263, 9.0]]', 'Host', 'en', '', false, true);
INSERT INTO public.abreast_segments VALUES ('9182ea70', 0, '008f8cb4c168aca11b60f4dd', 'Hall', 20, 29, '[[20.0, 20.456], [20.456, 20.911], [20.911, 21.367], [21.367, 21.595], [21.595, 21.937], [21.937, 22.278], [22.278, 22.962], [22.962, 23.19], [23.19, 23.532], [23.532, 24.101], [24.101, 24.443], [24.443, 24.899], [24.899, 25.127], [25.127, 25.241], [25.241, 25.81], [25.81, 26.152], [26.152, 26.608], [26.608, 26.835], [26.835, 27.291], [27.291, 27.747], [27.747, 27.861], [27.861, 28.316], [28.316, 29.0]]', 'Łucja', 'en', 'More than half of all the people in the world now live in a city, and most of them rent a flat there.', false, false);
INSERT INTO public.abreast_segments VALUES ('9182ea70', 1, '008f8cb4c168aca11b60f4dd', 'Hall', 31, 32, '[[31.0, 31.556], [31.556, 32.0]]', 'Łucja', 'en', 'Thank you.', false, false);
INSERT INTO public.abreast_talks VALUES ('1a967a61bcd9a6571a772349', '', NULL, 1798613045.0041041, 1798613045.19281, false);
INSERT INTO public.abreast_talks VALUES ('8cbe7987833b6897b7e36f93', '', NULL, 0, 1798613045.8971357, true);
INSERT INTO public.abreast_talks VALUES ('008f8cb4c168aca11b60f4dd', '16e1c3d90a3527a634ec3bdd46bb2a46', 'Hall', 1798613045.9197736, 1798613047.7958384, false);
INSERT INTO public.abreast_translations VALUES ('1a967a61bcd9a6571a772349', '54260bf1', 0, 'de', 'Eine.');
INSERT INTO public.abreast_translations VALUES ('1a967a61bcd9a6571a772349', '54260bf1', 1, 'de', 'Zweitens.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 0, 'en', 'Good morning to you all.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 0, 'fr', 'Bonjour à tous.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 0, 'de', 'Guten Morgen für Sie alle.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 3, 'en', 'A ticket for the café costs 5 €.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 3, 'fr', 'Un billet pour le café coûte 5 €.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 3, 'de', 'Ein Ticket für das Café kostet 5 €.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 1, 'en', 'The house is small.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 1, 'fr', 'La maison est petite.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '66642980', 1, 'de', 'Das Haus ist klein.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '9182ea70', 0, 'en', 'More than half of all the people in the world now live in a city, and most of them rent a flat there.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '9182ea70', 0, 'fr', 'Plus de la moitié de la population du monde vit aujourd''hui dans une ville et la plupart d''entre elles loueront un appartement à cet endroit.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '9182ea70', 0, 'de', 'Mehr als die Hälfte aller Menschen in der Welt leben heute in einer Stadt, und die meisten von ihnen mieten dort eine Wohnung.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '9182ea70', 1, 'en', 'Thank you.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '9182ea70', 1, 'fr', 'Merci.');
INSERT INTO public.abreast_translations VALUES ('008f8cb4c168aca11b60f4dd', '9182ea70', 1, 'de', 'Vielen Dank.');
INSERT INTO public.abreast_version VALUES (1);
ALTER TABLE ONLY public.abreast_segments
    ADD CONSTRAINT abreast_segments_pkey PRIMARY KEY (stream, segment, talk);
ALTER TABLE ONLY public.abreast_talks
    ADD CONSTRAINT abreast_talks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.abreast_translations
    ADD CONSTRAINT abreast_translations_pkey PRIMARY KEY (talk, stream, segment, language);
ALTER TABLE ONLY public.abreast_version
    ADD CONSTRAINT abreast_version_pkey PRIMARY KEY (version);
CREATE INDEX abreast_segments_in_order ON public.abreast_segments USING btree (talk, start, stream, segment);
CREATE INDEX abreast_talks_by_owner ON public.abreast_talks USING btree (owner, began);
CREATE INDEX ix_abreast_talks_updated ON public.abreast_talks USING btree (updated);
