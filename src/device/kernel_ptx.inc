// Made by `make ptx` from sources with the SHA-256 c38115ddb5b3da1e.
R"ptx(
.version 4.0
.target sm_50
.address_size 64
.visible .entry ofishim_move(
.param .align 8 .b8 ofishim_move_param_0[104]
)
{
.local .align 16 .b8 __local_depot0[32];
.reg .b64 %SP;
.reg .b64 %SPL;
.reg .pred %p<149>;
.reg .b16 %rs<12>;
.reg .b32 %r<102>;
.reg .f32 %f<33>;
.reg .b64 %rd<430>;
.reg .f64 %fd<33>;
mov.u64 %SPL, __local_depot0;
cvta.local.u64 %SP, %SPL;
ld.param.u64 %rd11, [ofishim_move_param_0+96];
mov.u32 %r27, %ctaid.z;
mov.u32 %r7, %ntid.z;
mov.u32 %r28, %tid.z;
mad.lo.s32 %r29, %r27, %r7, %r28;
cvt.u64.u32 %rd359, %r29;
setp.le.u64 %p3, %rd11, %rd359;
@%p3 bra LBB0_172;
ld.param.u32 %r1, [ofishim_move_param_0];
ld.param.u32 %r2, [ofishim_move_param_0+4];
ld.param.u32 %r3, [ofishim_move_param_0+8];
ld.param.u32 %r4, [ofishim_move_param_0+12];
ld.param.u64 %rd1, [ofishim_move_param_0+16];
ld.param.u64 %rd2, [ofishim_move_param_0+24];
ld.param.u64 %rd3, [ofishim_move_param_0+32];
ld.param.u64 %rd4, [ofishim_move_param_0+40];
ld.param.u64 %rd5, [ofishim_move_param_0+48];
ld.param.u64 %rd6, [ofishim_move_param_0+56];
ld.param.u64 %rd7, [ofishim_move_param_0+64];
ld.param.u64 %rd8, [ofishim_move_param_0+72];
ld.param.u64 %rd9, [ofishim_move_param_0+80];
ld.param.u64 %rd10, [ofishim_move_param_0+88];
mov.u32 %r5, %ntid.x;
mov.u32 %r6, %ntid.y;
mov.u32 %r30, %nctaid.x;
mul.lo.s32 %r8, %r30, %r5;
mov.u32 %r31, %nctaid.z;
mul.lo.s32 %r32, %r31, %r7;
mov.u32 %r33, %nctaid.y;
mul.lo.s32 %r34, %r33, %r6;
mov.u32 %r35, %ctaid.y;
mov.u32 %r36, %tid.y;
mad.lo.s32 %r37, %r35, %r6, %r36;
mov.u32 %r38, %ctaid.x;
mov.u32 %r39, %tid.x;
mad.lo.s32 %r40, %r38, %r5, %r39;
cvt.u64.u32 %rd13, %r37;
cvt.u64.u32 %rd14, %r40;
add.s32 %r41, %r8, -1;
cvt.u64.u32 %rd15, %r41;
cvt.u64.u32 %rd228, %r8;
cvt.u64.u32 %rd16, %r34;
cvt.u64.u32 %rd17, %r32;
cvta.to.global.u64 %rd18, %rd10;
not.b32 %r42, %r4;
add.s32 %r43, %r4, -1;
and.b32 %r44, %r42, %r43;
popc.b32 %r45, %r44;
cvt.u64.u32 %rd19, %r45;
shl.b64 %rd20, %rd228, %r45;
min.u32 %r9, %r4, 8;
mov.b64 %fd1, %rd1;
setp.eq.s32 %p4, %r1, 2;
cvt.u32.u64 %r46, %rd1;
shr.u64 %rd229, %rd1, 32;
cvt.u32.u64 %r47, %rd229;
mov.b32 %f1, %r46;
mov.b32 %f2, %r47;
mov.b64 %fd2, %rd2;
setp.lt.u32 %p5, %r3, 8;
shl.b32 %r48, %r4, 3;
add.s32 %r49, %r48, -1;
mov.u64 %rd230, 1;
shl.b64 %rd231, %rd230, %r49;
selp.b64 %rd21, %rd231, 0, %p5;
selp.b64 %rd22, %rd1, 1, %p4;
cvt.u64.u32 %rd23, %r43;
cvt.u64.u32 %rd24, %r4;
add.s64 %rd25, %rd3, 8;
setp.eq.s32 %p8, %r1, 0;
setp.eq.s32 %p10, %r9, 2;
mov.pred %p14, 0;
mov.pred %p17, -1;
bra.uni LBB0_2;
LBB0_171:
add.s64 %rd359, %rd359, %rd17;
setp.lt.u64 %p145, %rd359, %rd11;
@%p145 bra LBB0_2;
bra.uni LBB0_172;
LBB0_2:
.pragma "nounroll";
setp.eq.s64 %p6, %rd359, 0;
mov.u64 %rd360, %rd9;
mov.u64 %rd361, %rd8;
mov.u64 %rd362, %rd7;
mov.u64 %rd363, %rd6;
mov.u64 %rd364, %rd5;
mov.u64 %rd365, %rd4;
@%p6 bra LBB0_4;
mul.lo.s64 %rd232, %rd359, 48;
add.s64 %rd233, %rd18, %rd232;
ld.global.u64 %rd360, [%rd233+40];
ld.global.u64 %rd361, [%rd233+32];
ld.global.u64 %rd362, [%rd233+24];
ld.global.u64 %rd363, [%rd233+16];
ld.global.u64 %rd364, [%rd233+8];
ld.global.u64 %rd365, [%rd233];
LBB0_4:
setp.le.u64 %p7, %rd360, %rd13;
@%p7 bra LBB0_171;
mul.lo.s64 %rd234, %rd13, %rd363;
add.s64 %rd371, %rd365, %rd234;
mul.lo.s64 %rd40, %rd16, %rd363;
add.s64 %rd370, %rd371, 8;
add.s64 %rd235, %rd3, %rd364;
mul.lo.s64 %rd236, %rd13, %rd362;
add.s64 %rd369, %rd235, %rd236;
mul.lo.s64 %rd43, %rd16, %rd362;
add.s64 %rd237, %rd25, %rd364;
add.s64 %rd368, %rd237, %rd236;
add.s64 %rd367, %rd364, %rd236;
add.s64 %rd366, %rd367, 8;
mov.u64 %rd372, %rd13;
bra.uni LBB0_6;
LBB0_170:
add.s64 %rd372, %rd372, %rd16;
add.s64 %rd371, %rd371, %rd40;
add.s64 %rd370, %rd370, %rd40;
add.s64 %rd369, %rd369, %rd43;
add.s64 %rd368, %rd368, %rd43;
add.s64 %rd367, %rd367, %rd43;
add.s64 %rd366, %rd366, %rd43;
setp.lt.u64 %p144, %rd372, %rd360;
@%p144 bra LBB0_6;
bra.uni LBB0_171;
LBB0_6:
.pragma "nounroll";
mul.lo.s64 %rd238, %rd372, %rd363;
add.s64 %rd55, %rd238, %rd365;
mul.lo.s64 %rd239, %rd372, %rd362;
add.s64 %rd56, %rd239, %rd364;
cvt.u32.u64 %r50, %rd19;
shr.u64 %rd240, %rd55, %r50;
sub.s64 %rd241, %rd14, %rd240;
and.b64 %rd242, %rd241, %rd15;
shl.b64 %rd379, %rd242, %r50;
@%p8 bra LBB0_154;
setp.ge.u64 %p9, %rd379, %rd361;
@%p9 bra LBB0_170;
mov.u64 %rd358, 0;
add.s64 %rd378, %rd379, %rd371;
add.s64 %rd377, %rd379, %rd370;
add.s64 %rd376, %rd379, %rd369;
add.s64 %rd375, %rd379, %rd368;
add.s64 %rd374, %rd379, %rd367;
add.s64 %rd373, %rd379, %rd366;
bra.uni LBB0_9;
LBB0_152:
st.u64 [%rd423], %rd137;
LBB0_153:
add.s64 %rd379, %rd379, %rd20;
add.s64 %rd378, %rd378, %rd20;
add.s64 %rd377, %rd377, %rd20;
add.s64 %rd376, %rd376, %rd20;
add.s64 %rd375, %rd375, %rd20;
add.s64 %rd374, %rd374, %rd20;
add.s64 %rd373, %rd373, %rd20;
setp.lt.u64 %p132, %rd379, %rd361;
@%p132 bra LBB0_9;
bra.uni LBB0_170;
LBB0_9:
.pragma "nounroll";
add.s64 %rd71, %rd379, %rd55;
setp.eq.s32 %p146, %r9, 4;
@%p10 bra LBB0_19;
@%p146 bra LBB0_15;
setp.ne.s32 %p12, %r9, 8;
@%p12 bra LBB0_24;
and.b64 %rd253, %rd71, 7;
setp.eq.s64 %p21, %rd253, 0;
@%p21 bra LBB0_173;
mov.u64 %rd380, %rd378;
mov.u64 %rd381, %rd358;
mov.u64 %rd91, %rd358;
LBB0_14:
.pragma "nounroll";
ld.u8 %rd255, [%rd380];
cvt.u32.u64 %r56, %rd381;
shl.b64 %rd256, %rd255, %r56;
or.b64 %rd91, %rd256, %rd91;
add.s64 %rd381, %rd381, 8;
cvt.u32.u64 %r57, %rd381;
add.s64 %rd380, %rd380, 1;
setp.eq.s32 %p22, %r57, 64;
@%p22 bra LBB0_25;
bra.uni LBB0_14;
LBB0_15:
and.b64 %rd249, %rd71, 3;
setp.eq.s64 %p19, %rd249, 0;
@%p19 bra LBB0_184;
mov.u64 %rd384, 0;
mov.u64 %rd383, %rd378;
mov.u64 %rd385, %rd384;
LBB0_17:
.pragma "nounroll";
ld.u8 %rd251, [%rd383];
cvt.u32.u64 %r54, %rd384;
shl.b64 %rd252, %rd251, %r54;
or.b64 %rd385, %rd252, %rd385;
add.s64 %rd384, %rd384, 8;
cvt.u32.u64 %r55, %rd384;
add.s64 %rd383, %rd383, 1;
setp.eq.s32 %p20, %r55, 32;
@%p20 bra LBB0_18;
bra.uni LBB0_17;
LBB0_18:
cvt.u32.u64 %r11, %rd385;
cvt.u64.u32 %rd91, %r11;
bra.uni LBB0_25;
LBB0_19:
and.b64 %rd243, %rd71, 1;
setp.eq.b64 %p13, %rd243, 1;
xor.pred %p15, %p13, %p14;
not.pred %p16, %p15;
@%p16 bra LBB0_23;
bra.uni LBB0_20;
LBB0_23:
ld.u16 %rs1, [%rd71];
cvt.u64.u16 %rd91, %rs1;
bra.uni LBB0_25;
LBB0_24:
ld.u8 %rd91, [%rd71];
bra.uni LBB0_25;
LBB0_20:
mov.u64 %rd386, 0;
mov.u32 %r97, 0;
mov.pred %p147, %p17;
LBB0_21:
.pragma "nounroll";
mov.pred %p1, %p147;
cvt.u64.u32 %rd245, %r97;
add.s64 %rd246, %rd71, %rd245;
ld.u8 %rd247, [%rd246];
shl.b32 %r53, %r97, 3;
shl.b64 %rd248, %rd247, %r53;
or.b64 %rd386, %rd248, %rd386;
mov.u32 %r97, 1;
mov.pred %p147, 0;
@%p1 bra LBB0_21;
cvt.u16.u64 %rs2, %rd386;
cvt.u64.u16 %rd91, %rs2;
bra.uni LBB0_25;
LBB0_184:
ld.u32 %r10, [%rd71];
cvt.u64.u32 %rd91, %r10;
bra.uni LBB0_25;
LBB0_173:
ld.u64 %rd91, [%rd71];
LBB0_25:
setp.lt.u32 %p23, %r4, 9;
mov.u64 %rd391, 0;
@%p23 bra LBB0_29;
and.b64 %rd258, %rd71, 7;
setp.eq.s64 %p24, %rd258, 0;
@%p24 bra LBB0_174;
mov.u64 %rd389, 0;
mov.u64 %rd388, %rd377;
mov.u64 %rd391, %rd389;
LBB0_28:
.pragma "nounroll";
ld.u8 %rd260, [%rd388];
cvt.u32.u64 %r58, %rd389;
shl.b64 %rd261, %rd260, %r58;
or.b64 %rd391, %rd261, %rd391;
add.s64 %rd389, %rd389, 8;
cvt.u32.u64 %r59, %rd389;
add.s64 %rd388, %rd388, 1;
setp.ne.s32 %p25, %r59, 64;
@%p25 bra LBB0_28;
bra.uni LBB0_29;
LBB0_174:
ld.u64 %rd391, [%rd71+8];
LBB0_29:
add.s64 %rd72, %rd379, %rd56;
setp.eq.s64 %p26, %rd3, 0;
@%p26 bra LBB0_47;
add.s64 %rd100, %rd3, %rd72;
@%p10 bra LBB0_39;
@%p146 bra LBB0_36;
setp.ne.s32 %p29, %r9, 8;
@%p29 bra LBB0_42;
and.b64 %rd265, %rd100, 7;
setp.eq.s64 %p36, %rd265, 0;
@%p36 bra LBB0_175;
mov.u64 %rd393, 0;
mov.u64 %rd392, %rd376;
LBB0_35:
.pragma "nounroll";
cvt.u32.u64 %r62, %rd393;
shr.u64 %rd267, %rd91, %r62;
st.u8 [%rd392], %rd267;
add.s64 %rd393, %rd393, 8;
cvt.u32.u64 %r63, %rd393;
add.s64 %rd392, %rd392, 1;
setp.eq.s32 %p37, %r63, 64;
@%p37 bra LBB0_43;
bra.uni LBB0_35;
LBB0_36:
cvt.u32.u64 %r14, %rd91;
and.b64 %rd264, %rd100, 3;
setp.eq.s64 %p34, %rd264, 0;
@%p34 bra LBB0_176;
mov.u32 %r98, 0;
mov.u64 %rd394, %rd376;
LBB0_38:
.pragma "nounroll";
shr.u32 %r61, %r14, %r98;
st.u8 [%rd394], %r61;
add.s32 %r98, %r98, 8;
add.s64 %rd394, %rd394, 1;
setp.eq.s32 %p35, %r98, 32;
@%p35 bra LBB0_43;
bra.uni LBB0_38;
LBB0_39:
and.b64 %rd262, %rd100, 1;
setp.eq.b64 %p30, %rd262, 1;
xor.pred %p32, %p30, %p14;
not.pred %p33, %p32;
@%p33 bra LBB0_41;
bra.uni LBB0_40;
LBB0_41:
st.u16 [%rd100], %rd91;
bra.uni LBB0_43;
LBB0_42:
st.u8 [%rd100], %rd91;
bra.uni LBB0_43;
LBB0_40:
st.u8 [%rd100], %rd91;
shr.u64 %rd263, %rd91, 8;
st.u8 [%rd100+1], %rd263;
bra.uni LBB0_43;
LBB0_176:
st.u32 [%rd100], %r14;
bra.uni LBB0_43;
LBB0_175:
st.u64 [%rd100], %rd91;
LBB0_43:
@%p23 bra LBB0_47;
and.b64 %rd268, %rd100, 7;
setp.eq.s64 %p39, %rd268, 0;
@%p39 bra LBB0_177;
mov.u64 %rd396, 0;
mov.u64 %rd395, %rd375;
LBB0_46:
.pragma "nounroll";
cvt.u32.u64 %r64, %rd396;
shr.u64 %rd270, %rd391, %r64;
st.u8 [%rd395], %rd270;
add.s64 %rd396, %rd396, 8;
cvt.u32.u64 %r65, %rd396;
add.s64 %rd395, %rd395, 1;
setp.ne.s32 %p40, %r65, 64;
@%p40 bra LBB0_46;
bra.uni LBB0_47;
LBB0_177:
st.u64 [%rd100+8], %rd391;
LBB0_47:
setp.eq.s32 %p41, %r2, 11;
@%p41 bra LBB0_153;
setp.ne.s32 %p42, %r1, 3;
setp.eq.s64 %p43, %rd91, %rd1;
or.pred %p44, %p42, %p43;
@!%p44 bra LBB0_153;
bra.uni LBB0_49;
LBB0_49:
@%p10 bra LBB0_59;
@%p146 bra LBB0_55;
setp.ne.s32 %p47, %r9, 8;
@%p47 bra LBB0_64;
and.b64 %rd281, %rd72, 7;
setp.eq.s64 %p56, %rd281, 0;
@%p56 bra LBB0_178;
mov.u64 %rd398, 0;
mov.u64 %rd397, %rd374;
mov.u64 %rd129, %rd398;
LBB0_54:
.pragma "nounroll";
ld.u8 %rd283, [%rd397];
cvt.u32.u64 %r71, %rd398;
shl.b64 %rd284, %rd283, %r71;
or.b64 %rd129, %rd284, %rd129;
add.s64 %rd398, %rd398, 8;
cvt.u32.u64 %r72, %rd398;
add.s64 %rd397, %rd397, 1;
setp.eq.s32 %p57, %r72, 64;
@%p57 bra LBB0_65;
bra.uni LBB0_54;
LBB0_55:
and.b64 %rd277, %rd72, 3;
setp.eq.s64 %p54, %rd277, 0;
@%p54 bra LBB0_185;
mov.u64 %rd401, 0;
mov.u64 %rd400, %rd374;
mov.u64 %rd402, %rd401;
LBB0_57:
.pragma "nounroll";
ld.u8 %rd279, [%rd400];
cvt.u32.u64 %r69, %rd401;
shl.b64 %rd280, %rd279, %r69;
or.b64 %rd402, %rd280, %rd402;
add.s64 %rd401, %rd401, 8;
cvt.u32.u64 %r70, %rd401;
add.s64 %rd400, %rd400, 1;
setp.eq.s32 %p55, %r70, 32;
@%p55 bra LBB0_58;
bra.uni LBB0_57;
LBB0_58:
cvt.u32.u64 %r18, %rd402;
cvt.u64.u32 %rd129, %r18;
bra.uni LBB0_65;
LBB0_59:
and.b64 %rd271, %rd72, 1;
setp.eq.b64 %p48, %rd271, 1;
xor.pred %p50, %p48, %p14;
not.pred %p51, %p50;
@%p51 bra LBB0_63;
bra.uni LBB0_60;
LBB0_63:
ld.u16 %rs4, [%rd72];
cvt.u64.u16 %rd129, %rs4;
bra.uni LBB0_65;
LBB0_64:
ld.u8 %rd129, [%rd72];
bra.uni LBB0_65;
LBB0_60:
mov.u32 %r96, 1;
mov.u64 %rd403, 0;
mov.u32 %r99, 0;
mov.pred %p148, -1;
LBB0_61:
.pragma "nounroll";
mov.pred %p2, %p148;
cvt.u64.u32 %rd273, %r99;
add.s64 %rd274, %rd72, %rd273;
ld.u8 %rd275, [%rd274];
shl.b32 %r68, %r99, 3;
shl.b64 %rd276, %rd275, %r68;
or.b64 %rd403, %rd276, %rd403;
mov.pred %p148, %p14;
mov.u32 %r99, %r96;
@%p2 bra LBB0_61;
cvt.u16.u64 %rs5, %rd403;
cvt.u64.u16 %rd129, %rs5;
bra.uni LBB0_65;
LBB0_185:
ld.u32 %r17, [%rd72];
cvt.u64.u32 %rd129, %r17;
bra.uni LBB0_65;
LBB0_178:
ld.u64 %rd129, [%rd72];
LBB0_65:
mov.u64 %rd137, 0;
@%p23 bra LBB0_69;
and.b64 %rd286, %rd72, 7;
setp.eq.s64 %p59, %rd286, 0;
@%p59 bra LBB0_179;
mov.u64 %rd406, 0;
mov.u64 %rd405, %rd373;
mov.u64 %rd137, %rd406;
LBB0_68:
.pragma "nounroll";
ld.u8 %rd288, [%rd405];
cvt.u32.u64 %r73, %rd406;
shl.b64 %rd289, %rd288, %r73;
or.b64 %rd137, %rd289, %rd137;
add.s64 %rd406, %rd406, 8;
cvt.u32.u64 %r74, %rd406;
add.s64 %rd405, %rd405, 1;
setp.ne.s32 %p60, %r74, 64;
@%p60 bra LBB0_68;
bra.uni LBB0_69;
LBB0_179:
ld.u64 %rd137, [%rd72+8];
LBB0_69:
setp.ne.s32 %p61, %r2, 10;
@%p61 bra LBB0_87;
@%p10 bra LBB0_79;
@%p146 bra LBB0_76;
setp.ne.s32 %p120, %r9, 8;
@%p120 bra LBB0_82;
and.b64 %rd320, %rd71, 7;
setp.eq.s64 %p127, %rd320, 0;
@%p127 bra LBB0_180;
mov.u64 %rd410, 0;
mov.u64 %rd409, %rd378;
LBB0_75:
.pragma "nounroll";
cvt.u32.u64 %r87, %rd410;
shr.u64 %rd322, %rd129, %r87;
st.u8 [%rd409], %rd322;
add.s64 %rd410, %rd410, 8;
cvt.u32.u64 %r88, %rd410;
add.s64 %rd409, %rd409, 1;
setp.eq.s32 %p128, %r88, 64;
@%p128 bra LBB0_83;
bra.uni LBB0_75;
LBB0_87:
setp.gt.s32 %p62, %r3, 3;
@%p62 bra LBB0_94;
setp.eq.s32 %p65, %r3, 2;
@%p65 bra LBB0_106;
setp.eq.s32 %p66, %r3, 3;
@%p66 bra LBB0_96;
LBB0_90:
setp.gt.s32 %p83, %r2, 4;
@%p83 bra LBB0_122;
bra.uni LBB0_91;
LBB0_122:
setp.gt.s32 %p84, %r2, 6;
@%p84 bra LBB0_126;
bra.uni LBB0_123;
LBB0_126:
setp.eq.s32 %p85, %r2, 7;
@%p85 bra LBB0_132;
setp.eq.s32 %p86, %r2, 8;
@%p86 bra LBB0_133;
setp.eq.s32 %p87, %r2, 9;
@%p87 bra LBB0_129;
bra.uni LBB0_134;
LBB0_129:
xor.b64 %rd416, %rd129, %rd91;
bra.uni LBB0_135;
LBB0_94:
setp.eq.s32 %p63, %r3, 4;
@%p63 bra LBB0_106;
setp.ne.s32 %p64, %r3, 5;
@%p64 bra LBB0_90;
LBB0_96:
mov.b64 %fd3, %rd91;
mov.b64 %fd4, %rd391;
mov.b64 %fd5, %rd129;
mov.b64 %fd30, %rd137;
setp.eq.s32 %p75, %r2, 1;
@%p75 bra LBB0_101;
setp.eq.s32 %p76, %r2, 3;
@%p76 bra LBB0_100;
setp.ne.s32 %p77, %r2, 2;
@%p77 bra LBB0_102;
setp.lt.f64 %p80, %fd5, %fd3;
selp.b64 %rd416, %rd129, %rd91, %p80;
selp.b64 %rd137, %rd137, %rd391, %p80;
bra.uni LBB0_135;
LBB0_106:
st.u64 [%SP+0], %rd129;
st.u64 [%SP+8], %rd137;
st.u64 [%SP+16], %rd91;
st.u64 [%SP+24], %rd391;
cvt.u32.u64 %r75, %rd91;
mov.b32 %f3, %r75;
shr.u64 %rd290, %rd91, 32;
cvt.u32.u64 %r76, %rd290;
mov.b32 %f4, %r76;
cvt.u32.u64 %r77, %rd129;
mov.b32 %f5, %r77;
shr.u64 %rd291, %rd129, 32;
cvt.u32.u64 %r78, %rd291;
mov.b32 %f30, %r78;
setp.eq.s32 %p67, %r2, 1;
@%p67 bra LBB0_111;
setp.eq.s32 %p68, %r2, 3;
@%p68 bra LBB0_110;
setp.ne.s32 %p69, %r2, 2;
@%p69 bra LBB0_112;
setp.lt.f32 %p72, %f5, %f3;
add.u64 %rd296, %SP, 16;
add.u64 %rd297, %SP, 0;
selp.b64 %rd414, %rd297, %rd296, %p72;
add.u64 %rd298, %SP, 24;
add.u64 %rd299, %SP, 8;
selp.b64 %rd415, %rd299, %rd298, %p72;
bra.uni LBB0_116;
LBB0_76:
cvt.u32.u64 %r21, %rd129;
and.b64 %rd319, %rd71, 3;
setp.eq.s64 %p125, %rd319, 0;
@%p125 bra LBB0_181;
mov.u32 %r100, 0;
mov.u64 %rd411, %rd378;
LBB0_78:
.pragma "nounroll";
shr.u32 %r86, %r21, %r100;
st.u8 [%rd411], %r86;
add.s32 %r100, %r100, 8;
add.s64 %rd411, %rd411, 1;
setp.eq.s32 %p126, %r100, 32;
@%p126 bra LBB0_83;
bra.uni LBB0_78;
LBB0_79:
and.b64 %rd317, %rd71, 1;
setp.eq.b64 %p121, %rd317, 1;
xor.pred %p123, %p121, %p14;
not.pred %p124, %p123;
@%p124 bra LBB0_81;
bra.uni LBB0_80;
LBB0_81:
st.u16 [%rd71], %rd129;
bra.uni LBB0_83;
LBB0_82:
st.u8 [%rd71], %rd129;
bra.uni LBB0_83;
LBB0_80:
st.u8 [%rd71], %rd129;
shr.u64 %rd318, %rd129, 8;
st.u8 [%rd71+1], %rd318;
bra.uni LBB0_83;
LBB0_100:
setp.gt.f64 %p79, %fd5, %fd3;
selp.b64 %rd416, %rd129, %rd91, %p79;
selp.b64 %rd137, %rd137, %rd391, %p79;
bra.uni LBB0_135;
LBB0_110:
setp.gt.f32 %p71, %f5, %f3;
add.u64 %rd292, %SP, 16;
add.u64 %rd293, %SP, 0;
selp.b64 %rd414, %rd293, %rd292, %p71;
add.u64 %rd294, %SP, 24;
add.u64 %rd295, %SP, 8;
selp.b64 %rd415, %rd295, %rd294, %p71;
bra.uni LBB0_116;
LBB0_101:
setp.gt.u32 %p78, %r4, 8;
mul.rn.f64 %fd17, %fd3, %fd5;
mul.rn.f64 %fd18, %fd4, %fd30;
mul.rn.f64 %fd19, %fd3, %fd30;
mul.rn.f64 %fd20, %fd4, %fd5;
add.rn.f64 %fd21, %fd20, %fd19;
selp.f64 %fd22, %fd18, 0d0000000000000000, %p78;
sub.rn.f64 %fd31, %fd17, %fd22;
selp.f64 %fd32, %fd21, 0d0000000000000000, %p78;
bra.uni LBB0_105;
LBB0_102:
setp.ne.s32 %p81, %r1, 2;
@%p81 bra LBB0_104;
setp.gt.u32 %p82, %r4, 8;
mul.rn.f64 %fd23, %fd1, %fd5;
mul.rn.f64 %fd24, %fd2, %fd30;
mul.rn.f64 %fd25, %fd2, %fd5;
mul.rn.f64 %fd26, %fd1, %fd30;
add.rn.f64 %fd27, %fd26, %fd25;
selp.f64 %fd28, %fd24, 0d0000000000000000, %p82;
sub.rn.f64 %fd5, %fd23, %fd28;
selp.f64 %fd30, %fd27, 0d0000000000000000, %p82;
LBB0_104:
add.rn.f64 %fd31, %fd5, %fd3;
add.rn.f64 %fd32, %fd30, %fd4;
LBB0_105:
mov.b64 %rd416, %fd31;
mov.b64 %rd137, %fd32;
bra.uni LBB0_135;
LBB0_111:
setp.gt.u32 %p70, %r4, 4;
mul.rn.f32 %f17, %f3, %f5;
mul.rn.f32 %f18, %f4, %f30;
mul.rn.f32 %f19, %f3, %f30;
mul.rn.f32 %f20, %f4, %f5;
add.rn.f32 %f21, %f20, %f19;
selp.f32 %f22, %f18, 0f00000000, %p70;
sub.rn.f32 %f31, %f17, %f22;
selp.f32 %f32, %f21, 0f00000000, %p70;
bra.uni LBB0_115;
LBB0_112:
setp.ne.s32 %p73, %r1, 2;
@%p73 bra LBB0_114;
setp.gt.u32 %p74, %r4, 4;
mul.rn.f32 %f23, %f1, %f5;
mul.rn.f32 %f24, %f2, %f30;
mul.rn.f32 %f25, %f2, %f5;
mul.rn.f32 %f26, %f1, %f30;
add.rn.f32 %f27, %f25, %f26;
selp.f32 %f28, %f24, 0f00000000, %p74;
sub.rn.f32 %f5, %f23, %f28;
selp.f32 %f30, %f27, 0f00000000, %p74;
LBB0_114:
add.rn.f32 %f31, %f5, %f3;
add.rn.f32 %f32, %f30, %f4;
LBB0_115:
st.v2.f32 [%SP+16], {%f31, %f32};
add.u64 %rd415, %SP, 24;
add.u64 %rd414, %SP, 16;
LBB0_116:
ld.u64 %rd137, [%rd415];
ld.u64 %rd416, [%rd414];
LBB0_135:
@%p10 bra LBB0_144;
@%p146 bra LBB0_141;
setp.ne.s32 %p106, %r9, 8;
@%p106 bra LBB0_147;
and.b64 %rd311, %rd71, 7;
setp.eq.s64 %p113, %rd311, 0;
@%p113 bra LBB0_182;
mov.u64 %rd419, 0;
mov.u64 %rd418, %rd378;
LBB0_140:
.pragma "nounroll";
cvt.u32.u64 %r81, %rd419;
shr.u64 %rd313, %rd416, %r81;
st.u8 [%rd418], %rd313;
add.s64 %rd419, %rd419, 8;
cvt.u32.u64 %r82, %rd419;
add.s64 %rd418, %rd418, 1;
setp.eq.s32 %p114, %r82, 64;
@%p114 bra LBB0_148;
bra.uni LBB0_140;
LBB0_141:
cvt.u32.u64 %r24, %rd416;
and.b64 %rd310, %rd71, 3;
setp.eq.s64 %p111, %rd310, 0;
@%p111 bra LBB0_183;
mov.u32 %r101, 0;
mov.u64 %rd420, %rd378;
LBB0_143:
.pragma "nounroll";
shr.u32 %r80, %r24, %r101;
st.u8 [%rd420], %r80;
add.s32 %r101, %r101, 8;
add.s64 %rd420, %rd420, 1;
setp.eq.s32 %p112, %r101, 32;
@%p112 bra LBB0_148;
bra.uni LBB0_143;
LBB0_144:
and.b64 %rd308, %rd71, 1;
setp.eq.b64 %p107, %rd308, 1;
xor.pred %p109, %p107, %p14;
not.pred %p110, %p109;
@%p110 bra LBB0_146;
bra.uni LBB0_145;
LBB0_146:
st.u16 [%rd71], %rd416;
bra.uni LBB0_148;
LBB0_147:
st.u8 [%rd71], %rd416;
bra.uni LBB0_148;
LBB0_145:
st.u8 [%rd71], %rd416;
shr.u64 %rd309, %rd416, 8;
st.u8 [%rd71+1], %rd309;
bra.uni LBB0_148;
LBB0_181:
st.u32 [%rd71], %r21;
bra.uni LBB0_83;
LBB0_183:
st.u32 [%rd71], %r24;
bra.uni LBB0_148;
LBB0_180:
st.u64 [%rd71], %rd129;
LBB0_83:
@%p23 bra LBB0_153;
add.s64 %rd423, %rd71, 8;
and.b64 %rd323, %rd71, 7;
setp.eq.s64 %p130, %rd323, 0;
@%p130 bra LBB0_152;
mov.u64 %rd413, 0;
mov.u64 %rd412, %rd377;
LBB0_86:
.pragma "nounroll";
cvt.u32.u64 %r89, %rd413;
shr.u64 %rd325, %rd137, %r89;
st.u8 [%rd412], %rd325;
add.s64 %rd413, %rd413, 8;
cvt.u32.u64 %r90, %rd413;
add.s64 %rd412, %rd412, 1;
setp.eq.s32 %p131, %r90, 64;
@%p131 bra LBB0_153;
bra.uni LBB0_86;
LBB0_182:
st.u64 [%rd71], %rd416;
LBB0_148:
@%p23 bra LBB0_153;
add.s64 %rd423, %rd71, 8;
and.b64 %rd314, %rd71, 7;
setp.eq.s64 %p116, %rd314, 0;
@%p116 bra LBB0_152;
mov.u64 %rd422, 0;
mov.u64 %rd421, %rd377;
LBB0_151:
.pragma "nounroll";
cvt.u32.u64 %r83, %rd422;
shr.u64 %rd316, %rd137, %r83;
st.u8 [%rd421], %rd316;
add.s64 %rd422, %rd422, 8;
cvt.u32.u64 %r84, %rd422;
add.s64 %rd421, %rd421, 1;
setp.eq.s32 %p117, %r84, 64;
@%p117 bra LBB0_153;
bra.uni LBB0_151;
LBB0_91:
setp.gt.s32 %p90, %r2, 2;
@%p90 bra LBB0_119;
setp.eq.s32 %p93, %r2, 1;
@%p93 bra LBB0_93;
setp.eq.s32 %p94, %r2, 2;
@%p94 bra LBB0_118;
bra.uni LBB0_134;
LBB0_118:
xor.b64 %rd305, %rd21, %rd129;
xor.b64 %rd306, %rd21, %rd91;
setp.lt.u64 %p103, %rd305, %rd306;
selp.b64 %rd416, %rd129, %rd91, %p103;
bra.uni LBB0_135;
LBB0_123:
setp.eq.s32 %p88, %r2, 5;
@%p88 bra LBB0_131;
setp.eq.s32 %p89, %r2, 6;
@%p89 bra LBB0_125;
bra.uni LBB0_134;
LBB0_125:
setp.ne.s64 %p95, %rd91, 0;
setp.ne.s64 %p96, %rd129, 0;
xor.pred %p97, %p95, %p96;
selp.u64 %rd416, 1, 0, %p97;
bra.uni LBB0_135;
LBB0_119:
setp.eq.s32 %p91, %r2, 3;
@%p91 bra LBB0_130;
setp.eq.s32 %p92, %r2, 4;
@%p92 bra LBB0_121;
bra.uni LBB0_134;
LBB0_121:
setp.ne.s64 %p99, %rd91, 0;
setp.ne.s64 %p100, %rd129, 0;
and.pred %p101, %p99, %p100;
selp.u64 %rd416, 1, 0, %p101;
bra.uni LBB0_135;
LBB0_132:
and.b64 %rd416, %rd129, %rd91;
bra.uni LBB0_135;
LBB0_133:
or.b64 %rd416, %rd129, %rd91;
bra.uni LBB0_135;
LBB0_93:
mul.lo.s64 %rd416, %rd129, %rd91;
bra.uni LBB0_135;
LBB0_131:
or.b64 %rd302, %rd129, %rd91;
setp.ne.s64 %p98, %rd302, 0;
selp.u64 %rd416, 1, 0, %p98;
bra.uni LBB0_135;
LBB0_130:
xor.b64 %rd303, %rd21, %rd129;
xor.b64 %rd304, %rd21, %rd91;
setp.gt.u64 %p102, %rd303, %rd304;
selp.b64 %rd416, %rd129, %rd91, %p102;
bra.uni LBB0_135;
LBB0_134:
mul.lo.s64 %rd307, %rd129, %rd22;
add.s64 %rd416, %rd307, %rd91;
bra.uni LBB0_135;
LBB0_154:
and.b64 %rd195, %rd55, %rd23;
add.s64 %rd196, %rd195, %rd361;
setp.ge.u64 %p133, %rd379, %rd196;
@%p133 bra LBB0_170;
add.s64 %rd326, %rd24, %rd379;
sub.s64 %rd425, %rd326, %rd195;
bra.uni LBB0_156;
LBB0_157:
ld.u64 %rd347, [%rd204+8];
st.u64 [%rd203+8], %rd347;
ld.u64 %rd348, [%rd204];
st.u64 [%rd203], %rd348;
LBB0_169:
add.s64 %rd379, %rd379, %rd20;
add.s64 %rd425, %rd425, %rd20;
setp.lt.u64 %p143, %rd379, %rd196;
@%p143 bra LBB0_156;
bra.uni LBB0_170;
LBB0_156:
.pragma "nounroll";
max.u64 %rd329, %rd379, %rd195;
sub.s64 %rd330, %rd329, %rd195;
sub.s64 %rd331, %rd379, %rd195;
add.s64 %rd332, %rd331, %rd24;
add.s64 %rd203, %rd330, %rd55;
add.s64 %rd204, %rd330, %rd56;
min.u64 %rd333, %rd332, %rd361;
sub.s64 %rd205, %rd333, %rd330;
or.b64 %rd334, %rd204, %rd203;
or.b64 %rd206, %rd334, %rd205;
and.b64 %rd335, %rd206, 15;
setp.ne.s64 %p134, %rd335, 0;
@%p134 bra LBB0_158;
bra.uni LBB0_157;
LBB0_158:
min.u64 %rd327, %rd195, %rd379;
sub.s64 %rd200, %rd379, %rd327;
and.b64 %rd336, %rd206, 7;
setp.ne.s64 %p135, %rd336, 0;
@%p135 bra LBB0_162;
bra.uni LBB0_159;
LBB0_162:
and.b64 %rd337, %rd206, 3;
setp.ne.s64 %p136, %rd337, 0;
@%p136 bra LBB0_166;
bra.uni LBB0_163;
LBB0_166:
setp.eq.s64 %p137, %rd205, 0;
@%p137 bra LBB0_169;
neg.s64 %rd201, %rd327;
min.u64 %rd328, %rd361, %rd425;
add.s64 %rd202, %rd327, %rd328;
add.s64 %rd215, %rd371, %rd201;
add.s64 %rd216, %rd367, %rd201;
mov.u64 %rd429, %rd379;
LBB0_168:
.pragma "nounroll";
add.s64 %rd338, %rd216, %rd429;
ld.u8 %rs7, [%rd338];
add.s64 %rd339, %rd215, %rd429;
st.u8 [%rd339], %rs7;
add.s64 %rd429, %rd429, 1;
setp.ne.s64 %p138, %rd202, %rd429;
@%p138 bra LBB0_168;
bra.uni LBB0_169;
LBB0_159:
setp.eq.s64 %p141, %rd205, 0;
@%p141 bra LBB0_169;
add.s64 %rd207, %rd371, %rd200;
add.s64 %rd208, %rd367, %rd200;
mov.u64 %rd427, 0;
LBB0_161:
.pragma "nounroll";
add.s64 %rd344, %rd208, %rd427;
ld.u64 %rd345, [%rd344];
add.s64 %rd346, %rd207, %rd427;
st.u64 [%rd346], %rd345;
add.s64 %rd427, %rd427, 8;
setp.lt.u64 %p142, %rd427, %rd205;
@%p142 bra LBB0_161;
bra.uni LBB0_169;
LBB0_163:
setp.eq.s64 %p139, %rd205, 0;
@%p139 bra LBB0_169;
add.s64 %rd211, %rd371, %rd200;
add.s64 %rd212, %rd367, %rd200;
mov.u64 %rd428, 0;
LBB0_165:
.pragma "nounroll";
add.s64 %rd341, %rd212, %rd428;
ld.u32 %r91, [%rd341];
add.s64 %rd342, %rd211, %rd428;
st.u32 [%rd342], %r91;
add.s64 %rd428, %rd428, 4;
setp.lt.u64 %p140, %rd428, %rd205;
@%p140 bra LBB0_165;
bra.uni LBB0_169;
LBB0_172:
ret;
}
)ptx"
